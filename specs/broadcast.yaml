# Broadcasting, in arithmetic and by itself.

name: broadcast-add
tags: [dense]
op: broadcast_add
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: broadcast-sub
tags: [dense]
op: broadcast_sub
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-mul
tags: [dense]
op: broadcast_mul
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs, rhs]
  middle: [neither, lhs, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 1 if middle == 'lhs' else 3, 1 if last == 'lhs' else 4]}
  rhs: ${[1 if first == 'rhs' else 2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: broadcast-div
tags: [dense]
op: broadcast_div
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs, rhs]
  middle: [neither, lhs, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 1 if middle == 'lhs' else 3, 1 if last == 'lhs' else 4]}
  rhs: ${[1 if first == 'rhs' else 2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-mod
tags: [dense]
op: broadcast_mod
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-power
tags: [dense]
op: broadcast_power
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-hypot
tags: [dense]
op: broadcast_hypot
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-maximum
tags: [dense]
op: broadcast_maximum
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-minimum
tags: [dense]
op: broadcast_minimum
axes:
  # Which operand has size 1 along each axis.
  first: [neither, lhs]
  middle: [neither, rhs]
  last: [neither, lhs, rhs]
inputs:
  lhs: ${[1 if first == 'lhs' else 2, 3, 1 if last == 'lhs' else 4]}
  rhs: ${[2, 1 if middle == 'rhs' else 3, 1 if last == 'rhs' else 4]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
# Operands of different ranks, whose axes alternate so that MXNet cannot merge them.
name: broadcast-mul-ranks
tags: [dense]
op: broadcast_mul
axes:
  rank: [1, 3, 5]
  lower: [lhs, rhs]
inputs:
  lhs: ${[2, 1, 2, 1, 2][-rank:] if lower == 'lhs' else [1, 3, 1, 3, 1]}
  rhs: ${[2, 1, 2, 1, 2][-rank:] if lower == 'rhs' else [1, 3, 1, 3, 1]}
modes: [executor, static_alloc]
---
name: broadcast-axis
tags: [dense]
op: broadcast_axis
axes:
  axis: [[0], [2], [3], [0, 2], [0, 2, 3]]
  size: [1, 3]
  channels: [1, 16]
params: {axis: "${axis}", size: "${[size] * len(axis)}"}
inputs: {data: "${[1, channels, 1, 1]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: broadcast-to
tags: [dense]
op: broadcast_to
axes:
  # 0 keeps the size that the axis has.
  first: [0, 1, 3]
  middle: [0, 4]
  last: [0, 1, 5]
  extra_axes: [0, 2]
params: {shape: "${[first, middle, last] + [2] * extra_axes}"}
inputs: {data: "${[1, 4, 1] + [2, 1][:extra_axes]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: broadcast-like
tags: [dense]
op: broadcast_like
axes:
  first: [1, 3]
  named_axes: [none, same, crossed]
params:
  lhs_axes: ${None if named_axes == 'none' else [0, 2]}
  rhs_axes: ${None if named_axes == 'none' else [0, 2] if named_axes == 'same' else [-1, 0]}
inputs: {lhs: [1, 2, 1], rhs: "${[first, 2, 4]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
