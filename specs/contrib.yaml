name: round-ste
tags: [dense]
op: _contrib_round_ste
axes:
  rank: [1, 2, 4]
  batch: [1, 3]
  width: [1, 5, 16]
inputs:
  data: ${[batch] * (rank - 1) + [width]}
---
name: round-ste-modes
tags: [dense]
op: _contrib_round_ste
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: sign-ste
tags: [dense]
op: _contrib_sign_ste
axes:
  rank: [1, 2, 4]
  batch: [1, 3]
  width: [1, 5, 16]
inputs:
  data: ${[batch] * (rank - 1) + [width]}
---
name: sign-ste-modes
tags: [dense]
op: _contrib_sign_ste
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: gradient-multiplier
tags: [dense]
op: _contrib_gradientmultiplier
axes:
  rank: [1, 2, 4]
  batch: [1, 3]
  width: [1, 5, 16]
  scalar: [1, -1, 0.25]
params:
  scalar: ${scalar}
inputs:
  data: ${[batch] * (rank - 1) + [width]}
---
name: gradient-multiplier-modes
tags: [dense]
op: _contrib_gradientmultiplier
params:
  scalar: -0.5
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: quadratic
tags: [dense]
op: _contrib_quadratic
axes:
  rank: [1, 2, 4]
  width: [1, 17]
  a: [0, 1, -0.5]
  b: [0, 2]
  c: [0, 3]
where: a != 0 or b != 0
params:
  a: ${a}
  b: ${b}
  c: ${c}
inputs:
  data: ${[2] * (rank - 1) + [width]}
---
name: quadratic-modes
tags: [dense]
op: _contrib_quadratic
params:
  a: 1.5
  b: -2
  c: 0.5
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: boolean-mask
tags: [dense]
op: _contrib_boolean_mask
axes:
  rows: [1, 3, 8]
  rank: [1, 2, 3]
  width: [1, 5]
  index_dtype: [float32, int32]
inputs:
  data: ${[rows] + [width] * (rank - 1)}
  index: {shape: "${[rows]}", dtype: "${index_dtype}"}
modes: [imperative]
---
name: boolean-mask-modes
tags: [dense]
op: _contrib_boolean_mask
inputs:
  data: [4, 3]
  index: [4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 1
---
name: index-copy
tags: [dense]
op: _contrib_index_copy
axes:
  rows: [4, 8]
  copied: [1, 2, 3]
  rank: [1, 2, 3]
  width: [1, 5]
inputs:
  old_tensor: ${[rows] + [width] * (rank - 1)}
  new_tensor: ${[copied] + [width] * (rank - 1)}
---
name: index-copy-modes
tags: [dense]
op: _contrib_index_copy
inputs:
  old_tensor: [4, 3]
  index_vector: [2]
  new_tensor: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: hawkesll
tags: [dense]
op: _contrib_hawkesll
axes:
  batch: [1, 3]
  processes: [1, 3]
  events: [1, 2, 5]
inputs:
  lda: ${[batch, processes]}
  lags: ${[batch, events]}
---
name: hawkesll-modes
tags: [dense]
op: _contrib_hawkesll
inputs:
  lda: [2, 2]
  lags: [2, 3]
  marks: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
grad_req: {lda: [write, add], default: [write]}
---
name: count-sketch
tags: [dense]
op: _contrib_count_sketch
axes:
  rank: [2, 4]
  batch: [1, 3]
  features: [1, 9]
  out_dim: [1, 4]
  processing_batch_size: [2, 32]
params:
  out_dim: ${out_dim}
  processing_batch_size: ${processing_batch_size}
inputs:
  data: ${[batch] * (rank - 1) + [features]}
modes: [executor, imperative]
phases: [train, inference]
backends: [gpu]
---
name: fft
tags: [dense]
op: _contrib_fft
axes:
  rank: [2, 4]
  batch: [1, 3]
  length: [1, 5, 8]
  compute_size: [2, 128]
params:
  compute_size: ${compute_size}
inputs:
  data: ${[batch] * (rank - 1) + [length]}
modes: [executor, imperative]
phases: [train, inference]
backends: [gpu]
---
name: ifft
tags: [dense]
op: _contrib_ifft
axes:
  rank: [2, 4]
  batch: [1, 3]
  length: [1, 5, 8]
  compute_size: [2, 128]
params:
  compute_size: ${compute_size}
inputs:
  data: ${[batch] * (rank - 1) + [2 * length]}
modes: [executor, imperative]
phases: [train, inference]
backends: [gpu]
