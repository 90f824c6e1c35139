name: div-sqrt-dim
tags: [dense]
op: _contrib_div_sqrt_dim
axes:
  rank: [1, 2, 4]
  batch: [1, 3]
  width: [1, 5, 16]
inputs:
  data: ${[batch] * (rank - 1) + [width]}
---
name: div-sqrt-dim-modes
tags: [dense]
op: _contrib_div_sqrt_dim
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: self-attention-scores
tags: [dense]
op: _contrib_interleaved_matmul_selfatt_qk
axes:
  steps: [1, 2, 4]
  batch: [1, 2]
  heads: [1, 2, 3]
  head_width: [1, 5, 8]
params:
  heads: ${heads}
inputs:
  queries_keys_values: ${[steps, batch, heads * head_width * 3]}
---
name: self-attention-scores-modes
tags: [dense]
op: _contrib_interleaved_matmul_selfatt_qk
params:
  heads: 2
inputs:
  queries_keys_values: [3, 2, 12]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: self-attention-values
tags: [dense]
op: _contrib_interleaved_matmul_selfatt_valatt
axes:
  steps: [1, 4]
  batch: [1, 2]
  heads: [1, 3]
  head_width: [1, 5, 8]
params:
  heads: ${heads}
inputs:
  queries_keys_values: ${[steps, batch, heads * head_width * 3]}
---
name: self-attention-values-modes
tags: [dense]
op: _contrib_interleaved_matmul_selfatt_valatt
params:
  heads: 2
inputs:
  queries_keys_values: [3, 2, 12]
  attention: [4, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: cross-attention-scores
tags: [dense]
op: _contrib_interleaved_matmul_encdec_qk
axes:
  query_steps: [1, 3]
  steps: [1, 4]
  batch: [1, 2]
  heads: [1, 3]
  head_width: [1, 5]
params:
  heads: ${heads}
inputs:
  queries: ${[query_steps, batch, heads * head_width]}
  keys_values: ${[steps, batch, heads * head_width * 2]}
---
name: cross-attention-scores-modes
tags: [dense]
op: _contrib_interleaved_matmul_encdec_qk
params:
  heads: 2
inputs:
  queries: [2, 2, 4]
  keys_values: [3, 2, 8]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: cross-attention-values
tags: [dense]
op: _contrib_interleaved_matmul_encdec_valatt
axes:
  query_steps: [1, 3]
  steps: [1, 4]
  batch: [1, 2]
  heads: [1, 3]
  head_width: [1, 5]
params:
  heads: ${heads}
inputs:
  keys_values: ${[steps, batch, heads * head_width * 2]}
  attention: ${[batch * heads, query_steps, steps]}
---
name: cross-attention-values-modes
tags: [dense]
op: _contrib_interleaved_matmul_encdec_valatt
params:
  heads: 2
inputs:
  keys_values: [3, 2, 8]
  attention: [4, 2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
