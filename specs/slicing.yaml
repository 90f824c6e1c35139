# Operators that join arrays, cut them apart, or give them a border.

name: concat
tags: [dense]
op: Concat
axes:
  dim: [0, 1, -1]
  first: [1, 3, 16]
  second: [3, 8]
  rank: [2, 3, 4]
params: {dim: "${dim}"}
inputs:
  a: ${[2] * (dim % rank) + [first] + [2] * (rank - 1 - dim % rank)}
  b: ${[2] * (dim % rank) + [second] + [2] * (rank - 1 - dim % rank)}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: concat-three
tags: [dense, smoke]
op: Concat
params: {dim: 1}
inputs: {a: [2, 1, 3], b: [2, 4, 3], c: [2, 2, 3]}
modes: [executor, static_alloc]
dtypes: [float16, float32]
---
name: stack
tags: [dense]
op: stack
axes:
  axis: [0, 1, -1]
  rank: [1, 4]
params: {axis: "${axis}"}
inputs: {a: "${[3, 4, 1, 2][:rank]}", b: "${[3, 4, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: slice-channel
tags: [dense]
op: SliceChannel
axes:
  num_outputs: [1, 2, 3]
  axis: [0, 1, -1]
  piece: [1, 2, 8]
  squeeze_axis: [false, true]
  rank: [2, 4]
where: piece == 1 or not squeeze_axis
params: {num_outputs: "${num_outputs}", axis: "${axis}", squeeze_axis: "${squeeze_axis}"}
inputs:
  data: ${[2] * (axis % rank) + [num_outputs * piece] + [3] * (rank - 1 - axis % rank)}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: slice-channel-unused-output
tags: [dense]
graph:
  - {name: parts, op: SliceChannel, inputs: [x], params: {num_outputs: 2, axis: 1}}
outputs: ["parts[1]"]
inputs: {x: [2, 4]}
modes: [executor, imperative, static_shape]
dtypes: [float16, float32, float64]
---
name: split-v2
tags: [dense]
op: _split_v2
axes:
  by: [sections, indices]
  pieces: [1, 2, 3]
  axis: [0, 1, -1]
  piece: [1, 3]
  squeeze_axis: [false, true]
where: piece == 1 or not squeeze_axis
params:
  sections: ${pieces if by == 'sections' else 0}
  indices: ${[] if by == 'sections' else [0, 1, 1 + piece][:pieces]}
  axis: ${axis}
  squeeze_axis: ${squeeze_axis}
inputs:
  data: ${[2] * (axis % 3) + [pieces * piece] + [3] * (2 - axis % 3)}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: slice
tags: [dense]
op: slice
axes:
  begin: [null, 1, -4]
  end: [null, 4, -1]
  step: [null, 1, 2, -1, -2]
  sliced_axes: [1, 2]
  rank: [2, 4]
params:
  # Under a negative step the bounds change places.
  begin: ${[end if (step or 1) < 0 else begin] * sliced_axes}
  end: ${[begin if (step or 1) < 0 else end] * sliced_axes}
  step: ${[] if step == None else [step] * sliced_axes}
inputs: {data: "${[5, 6, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: slice-axis
tags: [dense]
op: slice_axis
axes:
  axis: [0, 1, -1]
  begin: [0, 1, -3]
  end: [null, 3, -1]
  rank: [2, 4]
params: {axis: "${axis}", begin: "${begin}", end: "${end}"}
inputs: {data: "${[4, 5, 1, 4][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: slice-like
tags: [dense]
op: slice_like
axes:
  axes: [[], [0], [-1], [0, 2]]
  first: [1, 3]
params: {axes: "${axes}"}
inputs: {data: [3, 2, 4], shape_like: "${[first, 1, 2]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: pad
tags: [dense]
op: Pad
axes:
  mode: [constant, edge, reflect]
  before: [0, 1, 2]
  after: [0, 1, 2]
  dim: [2, 3]
  constant_value: [0, 1.5]
where: mode == 'constant' or constant_value == 0
params:
  mode: ${mode}
  pad_width: ${[0, 0, 0, 0] + [before, after, after, 1, 2, before][:2 * dim]}
  constant_value: ${constant_value}
inputs: {data: "${[2, 2] + [3, 4, 3][:dim]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: diag
tags: [dense]
op: diag
axes:
  k: [0, 1, -1]
  axis1: [0, 1, -1]
  axis2: [0, 1, -1]
  rank: [1, 2, 3, 4]
where: axis1 % rank != axis2 % rank or (rank == 1 and axis1 == 0 and axis2 == 1)
params: {k: "${k}", axis1: "${axis1}", axis2: "${axis2}"}
inputs: {data: "${[3, 4, 2, 3][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
