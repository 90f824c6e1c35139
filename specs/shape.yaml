# Operators that move or repeat elements.

name: reshape
tags: [dense]
op: Reshape
axes:
  # 0 keeps a dimension, -1 is inferred, -2 keeps the rest, -3 joins two, -4 splits one.
  shape: [[-1], [0, -1], [-1, 0], [2, -1, 2], [-2, 1], [0, -3, 0], [-3, -3], [-4, 2, -1, -2]]
  reverse: [false, true]
  batch: [2, 4]
  channels: [3, 16]
  height: [1, 3]
where: not (reverse and shape[0] in [-2, -4])
params: {shape: "${shape}", reverse: "${reverse}"}
inputs: {data: "${[batch, channels, height, 2]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: reshape-target-shape
tags: [dense]
op: Reshape
axes: {keep_highest: [false, true]}
params: {target_shape: [3, 0], keep_highest: "${keep_highest}"}
inputs: {data: [2, 3, 4]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
dtypes: [float16, float32]
---
name: reshape-like
tags: [dense]
op: reshape_like
axes:
  begin: [null, 1, -2]
  end: [null, 3]
params: {lhs_begin: "${begin}", lhs_end: "${end}", rhs_begin: "${begin}", rhs_end: "${end}"}
inputs: {lhs: [2, 16, 3], rhs: [2, 6, 8]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: flatten
tags: [dense]
op: Flatten
axes:
  batch: [1, 2]
  channels: [1, 3, 16]
  rank: [1, 2, 4]
inputs: {data: "${[batch, channels, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: expand-dims
tags: [dense]
op: expand_dims
axes:
  axis: [0, 1, -1, -2]
  channels: [1, 16]
  rank: [1, 3, 4]
params: {axis: "${axis}"}
inputs: {data: "${[channels, 2, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: squeeze
tags: [dense]
op: squeeze
axes:
  axis: [null, 0, -2, [0, 2]]
  channels: [1, 16]
  last: [1, 2]
params: {axis: "${axis}"}
inputs: {data: "${[1, channels, 1, last]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: transpose
tags: [dense]
op: transpose
axes:
  order: [default, same, last_two_swapped, channels_last, rotated]
  rank: [2, 3, 4, 6]
  batch: [1, 2]
  channels: [1, 16]
params:
  axes: >-
    ${[] if order == 'default'
    else [0, 1, 2, 3, 4, 5][:rank] if order == 'same'
    else [0, 1, 2, 3][:rank - 2] + [rank - 1, rank - 2] if order == 'last_two_swapped'
    else [0] + [2, 3, 4, 5][:rank - 2] + [1] if order == 'channels_last'
    else [1, 2, 3, 4, 5][:rank - 1] + [0]}
inputs: {data: "${[batch, channels, 3, 2, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: swap-axis
tags: [dense]
op: SwapAxis
axes:
  dim1: [0, 1, -1]
  dim2: [0, 1, -2]
  channels: [1, 4]
  rank: [2, 3, 5]
params: {dim1: "${dim1}", dim2: "${dim2}"}
inputs: {data: "${[2, channels, 3, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: reverse
tags: [dense]
op: reverse
axes:
  axis: [0, 1, 2, [0, 2]]
  batch: [1, 2]
  channels: [1, 4]
  rank: [3, 5]
params: {axis: "${axis}"}
inputs: {data: "${[batch, channels, 3, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: depth-to-space
tags: [dense]
op: depth_to_space
axes:
  block_size: [1, 2, 3]
  channels: [1, 2]
  height: [1, 2]
  width: [1, 3]
params: {block_size: "${block_size}"}
inputs: {data: "${[2, channels * block_size ** 2, height, width]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: space-to-depth
tags: [dense]
op: space_to_depth
axes:
  block_size: [1, 2, 3]
  channels: [1, 2]
  height: [1, 2]
  width: [1, 3]
params: {block_size: "${block_size}"}
inputs: {data: "${[2, channels, height * block_size, width * block_size]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: tile
tags: [dense]
op: tile
axes:
  first: [1, 2, 3]
  others: [1, 2]
  reps_length: [1, 2, 3]
  rank: [1, 2, 3]
params: {reps: "${[first] + [others] * (reps_length - 1)}"}
inputs: {data: "${[3, 1, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
# MXNet broadcasts over two axes for each one that is tiled.
name: tile-many-axes
tags: [dense]
op: tile
axes:
  rank: [1, 3]
  reps_length: [3, 4]
params: {reps: "${[2] * reps_length}"}
inputs: {data: "${[2, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [inference]
---
name: repeat
tags: [dense]
op: repeat
axes:
  repeats: [1, 2, 3]
  axis: [null, 0, 1, -1]
  channels: [1, 3]
  rank: [2, 4]
params: {repeats: "${repeats}", axis: "${axis}"}
inputs: {data: "${[2, channels, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
