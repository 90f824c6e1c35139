# Sorting, and the largest or smallest few.

name: sort
tags: [dense]
op: sort
axes:
  axis: [0, 1, -1]
  is_ascend: [true, false]
  channels: [1, 5]
  rank: [2, 3, 4]
params: {axis: "${axis}", is_ascend: "${is_ascend}"}
inputs: {data: "${[3, channels, 4, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: sort-without-axis
tags: [dense]
op: sort
inputs: {data: [2, 5]}
modes: [executor, imperative]
phases: [train, inference]
---
name: sort-flattened
tags: [dense]
op: sort
params: {axis: null}
inputs: {data: [2, 5]}
modes: [executor, imperative]
phases: [train, inference]
---
name: topk
tags: [dense]
op: topk
axes:
  ret_typ: [value, indices, mask, both]
  axis: [null, 0, -1]
  k: [0, 1, 3]
  is_ascend: [false, true]
  rank: [1, 3]
params: {ret_typ: "${ret_typ}", axis: "${axis}", k: "${k}", is_ascend: "${is_ascend}"}
inputs: {data: "${[4, 2, 3][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
# Equal extremes, and values exactly on a kink. Each valid choice or share of the gradient passes, and no other.
name: ties
tags: [dense, edges]
op: ${use[0]}
axes:
  use:
    - [argmax, {axis: 3}]
    - [argmin, {axis: 3}]
    - [argmin, {axis: 2}]
    - [argmax_channel, {}]
    - [max, {axis: 3}]
    - [min, {axis: [2, 3]}]
    - [topk, {k: 2, ret_typ: value}]
    - [sort, {axis: 3}]
    - [Pooling, {kernel: [2, 2], pool_type: max}]
    - [relu, {}]
    - [Activation, {act_type: relu}]
    - [LeakyReLU, {}]
    - [abs, {}]
    - [clip, {a_min: 0, a_max: 3}]
    - [_maximum_scalar, {scalar: 3}]
params: ${use[1]}
inputs: {data: {values: [[[[1, 0, 0, 5], [3, 3, 0, 5], [-2, 3, -2, 3]], [[1, 4, 0, 4], [0, 0, 0, 0], [2, 3, -1, -1]]]]}}
grad_req: [write]
modes: [executor, imperative]
---
name: ties-of-two
tags: [dense, edges]
op: ${function}
axes: {function: [broadcast_maximum, broadcast_minimum]}
inputs: {lhs: {values: [[1, 2, 0]]}, rhs: {values: [[1], [2], [0]]}}
grad_req: [write]
modes: [executor, imperative]
