# Operators that choose elements by the values of another input.

name: take
tags: [dense]
op: take
axes:
  axis: [0, 1, -1]
  mode: [clip, wrap, raise]
  indices: [inside, beyond, negative]
  index_rank: [1, 2]
  rank: [2, 3]
where: mode != 'raise' or indices == 'inside'
params: {axis: "${axis}", mode: "${mode}"}
inputs:
  a: ${[3, 4, 3][:rank]}
  indices:
    shape: ${[5, 2][:index_rank]}
    range: ${[0, 2] if indices == 'inside' else [1, 9] if indices == 'beyond' else [-7, 1]}
    integers: true
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: pick
tags: [dense]
op: pick
axes:
  axis: [0, 1, -1]
  keepdims: [false, true]
  mode: [clip, wrap]
  indices: [inside, beyond, negative]
  rank: [2, 3]
params: {axis: "${axis}", keepdims: "${keepdims}", mode: "${mode}"}
inputs:
  data: ${[3] * rank}
  index:
    shape: ${[3] * (rank - 1)}
    range: ${[0, 2] if indices == 'inside' else [1, 9] if indices == 'beyond' else [-7, 1]}
    integers: true
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: embedding
tags: [dense]
op: Embedding
axes:
  input_dim: [1, 4, 20]
  output_dim: [1, 3, 16]
  rank: [1, 2, 3]
  index_dtype: [float32, int32]
params: {input_dim: "${input_dim}", output_dim: "${output_dim}"}
inputs:
  data: {shape: "${[5, 2, 2][:rank]}", range: "${[0, input_dim - 1]}", integers: true, dtype: "${index_dtype}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: embedding-twice
tags: [dense, smoke]
op: Embedding
params: {input_dim: 4, output_dim: 3}
inputs: {data: [2, 3]}
calls: 2
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, inference]
---
name: gather-nd
tags: [dense]
op: gather_nd
axes:
  indexed_axes: [1, 2, 3]
  other_axes: [0, 1, 2]
  count: [1, 6]
  index_rank: [2, 3]
inputs:
  data: ${[3, 2, 4][:indexed_axes] + [2] * other_axes}
  indices: ${[indexed_axes, count, 2][:index_rank]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
# The rows are chosen so that a build which does not wrap the columns still stays inside the buffer.
name: gather-nd-negative
tags: [dense]
op: gather_nd
inputs: {data: [3, 4], indices: {values: [[1, 2], [-1, -3]]}}
modes: [executor, imperative]
phases: [train, inference]
---
name: scatter-nd
tags: [dense]
op: scatter_nd
axes:
  indexed_axes: [1, 2, 3]
  other_axes: [0, 1, 2]
  count: [1, 3]
  index_rank: [2, 3]
params: {shape: "${[6, 2, 3][:indexed_axes] + [2] * other_axes}"}
inputs:
  data: ${[count, 2][:index_rank - 1] + [2] * other_axes}
  indices: ${[indexed_axes, count, 2][:index_rank]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: where
tags: [dense]
op: where
axes:
  condition: [elements, rows]
  rank: [1, 2, 4]
inputs:
  condition: ${[12, 3, 1, 2][:rank if condition == 'elements' else 1]}
  x: ${[12, 3, 1, 2][:rank]}
  y: ${[12, 3, 1, 2][:rank]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: batch-take
tags: [dense]
op: batch_take
inputs: {a: [4, 3]}
modes: [executor]
phases: [inference]
---
name: one-hot
tags: [dense]
op: one_hot
params: {depth: 4, on_value: 2.5, off_value: -1}
inputs: {indices: {shape: [2, 5], range: [-1, 4], integers: true}}
modes: [executor, imperative]
phases: [inference]
---
# MXNet's releases take indices in any dtype, and a fork may take only integers. The specs above mostly give floats.
name: integer-indices
tags: [dense]
op: ${use[0]}
axes:
  use:
    - [take, {a: [3, 4]}, indices, [5], {axis: 1}]
    - [pick, {data: [3, 4]}, index, [3], {axis: 1}]
    - [Embedding, {}, data, [2, 3], {input_dim: 4, output_dim: 3}]
    - [one_hot, {}, indices, [2, 3], {depth: 4}]
    - [gather_nd, {data: [3, 2]}, indices, [1, 6], {}]
    - [gather_nd, {data: [3, 2, 2, 2]}, indices, [2, 6, 2], {}]
    - [gather_nd, {data: [3, 2, 4]}, indices, [3, 1], {}]
    - [scatter_nd, {data: [3, 2]}, indices, [1, 3], {shape: [6, 2]}]
    - [scatter_nd, {data: [3, 2, 2]}, indices, [2, 3, 2], {shape: [6, 2, 2]}]
    - [scatter_nd, {data: [1]}, indices, [3, 1], {shape: [6, 2, 3]}]
    - [SequenceMask, {data: [4, 3, 2]}, sequence_length, [3], {use_sequence_length: true}]
    - [SequenceLast, {data: [4, 3, 2]}, sequence_length, [3], {use_sequence_length: true}]
    - [SequenceReverse, {data: [4, 3, 2]}, sequence_length, [3], {use_sequence_length: true}]
    - [_ravel_multi_index, {}, data, [3, 5], {shape: [3, 4, 5]}]
    - [_unravel_index, {}, data, [5], {shape: [3, 4, 5]}]
  index_dtype: [int32, int64]
params: ${use[4]}
inputs: "${{**use[1], use[2]: {'shape': use[3], 'dtype': index_dtype}}}"
modes: [executor, imperative, hybrid]
phases: [train, inference]
dtypes: [float32, float64]
---
name: integer-indices-negative
tags: [dense]
op: gather_nd
inputs: {data: [3, 4], indices: {values: [[1, 2], [-1, -3]], dtype: int32}}
modes: [executor, imperative]
phases: [train, inference]
