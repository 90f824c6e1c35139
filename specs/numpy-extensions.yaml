# mx.npx. Each is an operator that has specs of its own, so these check the way from Python to it.

name: npx
tags: [numpy, smoke]
op: ${use[0]}
axes:
  use:
    - [npx.activation, {data: [2, 3]}, {act_type: tanh}]
    - [npx.arange_like, {data: [2, 3]}, {start: 1, step: 0.5, axis: -1}]
    - [npx.batch_dot, {lhs: [2, 3, 3], rhs: [2, 3, 3]}, {transpose_b: true}]
    - [npx.batch_flatten, {data: [2, 3, 2]}, {}]
    - [npx.batch_norm, {data: [4, 3, 2]}, {fix_gamma: false}]
    - [npx.cast, {data: [2, 3]}, {dtype: float64}]
    - [npx.convolution, {data: [2, 3, 5, 5]}, {kernel: [3, 3], num_filter: 2}]
    - [npx.deconvolution, {data: [2, 3, 3, 3]}, {kernel: [2, 2], num_filter: 2, no_bias: true}]
    - [npx.dropout, {data: [20, 10]}, {p: 0.25}]
    - [npx.embedding, {data: [2, 3]}, {input_dim: 4, output_dim: 2}]
    - [npx.fully_connected, {data: [2, 3]}, {num_hidden: 3, no_bias: false}]
    - [npx.gather_nd, {data: [3, 4], indices: [2, 3]}, {}]
    - [npx.layer_norm, {data: [3, 4]}, {}]
    - [npx.leaky_relu, {data: [3, 4]}, {act_type: elu}]
    - [npx.log_softmax, {data: [3, 3]}, {axis: 0}]
    - [npx.multibox_detection, {cls_prob: [2, 3, 6]}, {}]
    - [npx.multibox_prior, {data: [1, 1, 2, 3]}, {sizes: [0.5, 0.25]}]
    - [npx.multibox_target, {anchor: [1, 6, 4], label: [2, 3, 5], cls_pred: [2, 3, 6]}, {}]
    - [npx.one_hot, {indices: [2, 3]}, {depth: 4}]
    - [npx.pick, {data: [3, 4]}, {}]
    - [npx.pooling, {data: [2, 2, 4, 4]}, {kernel: [2, 2], stride: [2, 2], pool_type: avg}]
    - [npx.reshape_like, {lhs: [2, 3], rhs: [3, 2]}, {}]
    - [npx.rnn, {data: [3, 2, 4]}, {mode: gru, state_size: 3, num_layers: 1}]
    - [npx.roi_pooling, {data: [1, 2, 8, 8], rois: [2, 5]}, {pooled_size: [2, 2], spatial_scale: 1}]
    - [npx.sequence_mask, {data: [4, 3]}, {use_sequence_length: true, value: 2}]
    - [npx.shape_array, {data: [2, 3]}, {}]
    - [npx.slice, {data: [3, 4]}, {begin: [1, -3], end: [3, -1]}]
    - [npx.smooth_l1, {data: [3, 4]}, {scalar: 2}]
    - [npx.softmax, {data: [3, 3]}, {axis: 0, temperature: 2}]
    - [npx.topk, {data: [3, 4]}, {k: 2, ret_typ: both}]
inputs: ${use[1]}
params: ${use[2]}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
