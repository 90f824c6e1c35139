# Second derivatives, and a second backward of one forward.

name: second-order-unary
tags: [second-order]
op: {with: [second_order, unary]}
inputs: "${{'x' if op[:3] == 'np.' else 'data': [3, 4]}}"
order: 2
modes: [imperative, hybrid]
dtypes: [float32, float64]
---
# Under a sine, the head gradient of the first pass depends on the input too.
name: second-order-under-sine
tags: [second-order, smoke]
graph:
  - {name: y, op: {with: [second_order, unary]}, inputs: [x]}
  - {name: z, op: sin, inputs: [y]}
inputs: {x: [3, 4]}
order: 2
grad_req: [write]
modes: [imperative]
---
name: second-order-linear
tags: [second-order]
graph:
  - {name: y, op: "${use[0]}", inputs: "${['a', 'b'][:len(use[1])]}", params: "${use[2]}"}
  - {name: z, op: sin, inputs: [y]}
axes:
  use:
    - [Dropout, [[20, 10]], {p: 0.25}]
    - [FullyConnected, [[2, 3], [2, 3]], {num_hidden: 2, no_bias: true}]
    - [_contrib_div_sqrt_dim, [[2, 3]], {}]
    - [_image_adjust_lighting, [{shape: [2, 2, 3], range: [0, 2]}], {alpha: [0.01, 0.02, 0.03]}]
    - [_image_flip_left_right, [[2, 2, 3]], {}]
    - [_image_flip_top_bottom, [[2, 2, 3]], {}]
    - [_image_to_tensor, [[2, 2, 3]], {}]
    - [_minus_scalar, [[2, 3]], {scalar: 2}]
    - [_plus_scalar, [[2, 3]], {scalar: 2}]
    - [_rminus_scalar, [[2, 3]], {scalar: 2}]
    - [add_n, [[2, 3], [2, 3]], {}]
    - [batch_dot, [[2, 3, 3], [2, 3, 3]], {transpose_a: true}]
    - [cast_storage, [[2, 3]], {stype: default}]
    - [clip, [[3, 4]], {a_min: -0.5, a_max: 1}]
    - [depth_to_space, [[1, 4, 2, 2]], {block_size: 2}]
    - [space_to_depth, [[1, 1, 2, 4]], {block_size: 2}]
    - [elemwise_add, [[2, 3], [2, 3]], {}]
    - [gather_nd, [[3, 4], [2, 3]], {}]
    - [scatter_nd, [[3], [2, 3]], {shape: [3, 4]}]
    - [make_loss, [[2, 3]], {}]
    - [transpose, [[3, 3, 3]], {axes: [1, 2, 0]}]
    - [np.broadcast_arrays, [[2, 3]], {}]
    - [np.clip, [[3, 4]], {a_min: -0.5, a_max: 1}]
    - [np.copy, [[2, 3]], {}]
    - [np.moveaxis, [[3, 3, 3]], {source: 0, destination: 2}]
    - [np.roll, [[3, 3]], {shift: 1, axis: 0}]
    - [np.rot90, [[3, 3]], {}]
    - [np.transpose, [[3, 3, 3]], {axes: [1, 2, 0]}]
    - [npx.batch_dot, [[2, 3, 3], [2, 3, 3]], {}]
    - [npx.dropout, [[20, 10]], {p: 0.25}]
    - [npx.fully_connected, [[2, 3], [2, 3]], {num_hidden: 2, no_bias: true}]
    - [npx.gather_nd, [[3, 4], [2, 3]], {}]
inputs: "${{'a': use[1][0], **({'b': use[1][1]} if len(use[1]) > 1 else {})}}"
order: 2
grad_req: [write]
modes: [imperative]
---
name: second-order-fully-connected
tags: [second-order]
op: FullyConnected
axes: {flatten: [true, false]}
params: {num_hidden: 3, flatten: "${flatten}"}
inputs: {data: [2, 3, 3]}
order: 2
modes: [imperative, hybrid]
---
name: backward-twice-unary
tags: [second-order]
op: {with: [unary], without: [numpy, no_gradient]}
inputs: {data: [3, 4]}
backwards: 2
grad_req: [write, add]
modes: [imperative, hybrid]
---
# Operators that keep something from their forward, or work in their outputs.
name: backward-twice
tags: [second-order, smoke]
op: ${use[0]}
axes:
  use:
    - [Dropout, {data: [20, 10]}, {p: 0.25}]
    - [BatchNorm, {data: [4, 3, 2, 2]}, {fix_gamma: false}]
    - [LayerNorm, {data: [3, 4]}, {}]
    - [Convolution, {data: [2, 3, 5, 5]}, {kernel: [3, 3], num_filter: 2}]
    - [Pooling, {data: [2, 2, 4, 4]}, {kernel: [2, 2], stride: [2, 2]}]
    - [LRN, {data: [2, 4, 2, 2]}, {nsize: 3}]
    - [softmax, {data: [3, 4]}, {}]
    - [RNN, {data: [3, 2, 4]}, {mode: lstm, state_size: 3, num_layers: 1}]
    - [RNN, {data: [3, 2, 4]}, {mode: gru, state_size: 3, num_layers: 2}]
    - [CTCLoss, {data: [5, 2, 4], label: [2, 2]}, {}]
    - [SpatialTransformer, {data: [2, 1, 4, 4], loc: [2, 6]}, {target_shape: [3, 3], transform_type: affine, sampler_type: bilinear}]
    - [linalg_det, {A: [2, 3, 3]}, {}]
    - [linalg_slogdet, {A: [2, 3, 3]}, {}]
    - [linalg_potrf, {A: [3, 3]}, {}]
    - [topk, {data: [3, 4]}, {k: 2, ret_typ: value}]
inputs: ${use[1]}
params: ${use[2]}
backwards: 2
grad_req: [write]
modes: [executor, imperative, hybrid, static_alloc]
---
name: backward-twice-graph
tags: [second-order]
graph:
  - {name: hidden, op: FullyConnected, inputs: [x], params: {num_hidden: 4}}
  - {name: bent, op: Activation, inputs: [hidden], params: {act_type: tanh}}
  - {name: out, op: elemwise_mul, inputs: [bent, hidden]}
inputs: {x: [3, 4]}
backwards: 2
calls: 2
grad_req: [write, add]
modes: [imperative, hybrid, static_alloc, static_shape]
---
name: second-order-integer-indices
tags: [second-order]
graph:
  - {name: y, op: "${use[0]}", inputs: [a, b], params: "${use[2]}"}
  - {name: z, op: sin, inputs: [y]}
axes:
  use:
    - [gather_nd, [3, 4], {}]
    - [scatter_nd, [3], {shape: [3, 4]}]
    - [npx.gather_nd, [3, 4], {}]
inputs: {a: "${use[1]}", b: {shape: [2, 3], dtype: int32}}
order: 2
grad_req: [write]
modes: [imperative]
