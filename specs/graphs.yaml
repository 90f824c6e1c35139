# Defects that need neighbours: a layout that one operator hands to the next, or a buffer that two of them share.
name: convolution-then-batch-norm
tags: [graphs]
axes:
  dim: [1, 2, 3]
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: "${[1] * dim}", num_filter: "${filters}", no_bias: true}}
  - {name: out, op: BatchNorm, inputs: [conv, gamma, beta, moving_mean, moving_var], params: {fix_gamma: false}}
inputs:
  x: ${[1, 3] + [2, 4, 4][-dim:]}
  w: ${[filters, 3] + [1] * dim}
  gamma: ${[filters]}
  beta: ${[filters]}
  moving_mean: ${[filters]}
  moving_var: ${[filters]}
grad_req: {w: [write, add], default: [write]}
modes: [executor, imperative, hybrid]
phases: [train, inference]
---
name: convolution-activation-pooling
tags: [graphs]
axes:
  filters: [3, 16]
  act_type: [relu, tanh]
  pool_type: [max, avg]
graph:
  - {name: conv, op: Convolution, inputs: [x, w, b], params: {kernel: [3, 3], num_filter: "${filters}"}}
  - {name: active, op: Activation, inputs: [conv], params: {act_type: "${act_type}"}}
  - {name: pooled, op: Pooling, inputs: [active], params: {pool_type: "${pool_type}", kernel: [2, 2], stride: [2, 2]}}
  - {name: out, op: FullyConnected, inputs: [pooled, v], params: {num_hidden: 3, no_bias: true}}
inputs:
  x: [2, 3, 6, 6]
  w: ${[filters, 3, 3, 3]}
  b: ${[filters]}
  v: ${[3, 4 * filters]}
grad_req: {x: [null, write], w: [write, add], default: [write]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, inference]
---
name: convolution-then-pixel-shuffle
tags: [graphs]
axes:
  filters: [4, 16, 32]
graph:
  - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: [1, 1], num_filter: "${filters}", no_bias: true}}
  - {name: blocks, op: Reshape, inputs: [conv], params: {shape: [1, -1, 2, 2, 4, 4]}}
  - {name: out, op: transpose, inputs: [blocks], params: {axes: [0, 1, 4, 2, 5, 3]}}
inputs:
  x: [1, 3, 4, 4]
  w: ${[filters, 3, 1, 1]}
grad_req: {x: [write, add], w: [write]}
modes: [executor, imperative, hybrid]
phases: [train, inference]
---
name: convolution-joined-to-its-input
tags: [graphs]
axes:
  channels: [1, 8, 16]
  filters: [5, 32]
graph:
  - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: Concat, inputs: [conv, x], params: {dim: 1}}
inputs:
  x: ${[1, channels, 4, 4]}
  w: ${[filters, channels, 3, 3]}
grad_req: {x: [write, add], w: [write]}
modes: [executor, imperative, hybrid]
phases: [train, inference]
---
name: residual
tags: [graphs, smoke]
axes:
  channels: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: [3, 3], pad: [1, 1], num_filter: "${channels}", no_bias: true}}
  - {name: sum, op: elemwise_add, inputs: [conv, x]}
  - {name: out, op: Activation, inputs: [sum], params: {act_type: relu}}
inputs:
  x: ${[1, channels, 4, 4]}
  w: ${[channels, channels, 3, 3]}
grad_req: {x: [write, add], w: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, inference]
calls: 2
---
name: sum-then-identity
tags: [graphs]
graph:
  - {name: sum, op: elemwise_add, inputs: [lhs, rhs]}
  - {name: out, op: identity, inputs: [sum]}
inputs: {lhs: [2, 3], rhs: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
---
name: parameter-plus-function
tags: [graphs]
graph:
  - {name: f, op: tanh, inputs: [x]}
  - {name: out, op: elemwise_add, inputs: [w, f]}
inputs: {x: [2, 3], w: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
---
# The same sum where w is left out, so that it is a Gluon parameter and not an argument.
name: function-plus-parameter
tags: [graphs]
graph:
  - {name: f, op: tanh, inputs: [x]}
  - {name: out, op: elemwise_add, inputs: [f, w]}
inputs: {x: [2, 3]}
modes: [imperative, hybrid, static_alloc, static_shape]
---
# Inputs whose gradients are sums of many terms.
name: fan-out-and-in
tags: [graphs]
graph:
  - {name: a, op: sin, inputs: [x]}
  - {name: b, op: cos, inputs: [x]}
  - {name: c, op: exp, inputs: [x]}
  - {name: d, op: tanh, inputs: [x]}
  - {name: e, op: square, inputs: [x]}
  - {name: f, op: elemwise_mul, inputs: [y, y]}
  - {name: g, op: add_n, inputs: [y, y, y, y, y, y, f]}
outputs: [a, b, c, d, e, g]
inputs: {x: [2, 3], y: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
calls: 2
---
name: unused-output
tags: [graphs]
graph:
  - {name: parts, op: SliceChannel, inputs: [x], params: {num_outputs: 3, axis: 1}}
  - {name: out, op: elemwise_mul, inputs: ["parts[0]", "parts[2]"]}
inputs: {x: [2, 6]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
dtypes: [float16, float32, float64]
---
name: shared-weight
tags: [graphs]
graph:
  - {name: first, op: FullyConnected, inputs: [x, w], params: {num_hidden: 4, no_bias: true}}
  - {name: active, op: Activation, inputs: [first], params: {act_type: tanh}}
  - {name: second, op: FullyConnected, inputs: [active, w], params: {num_hidden: 4, no_bias: true}}
  - {name: out, op: log_softmax, inputs: [second]}
inputs: {x: [3, 4], w: [4, 4]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
calls: 2
---
name: stopped-gradient
tags: [graphs]
graph:
  - {name: joined, op: Concat, inputs: [x, y]}
  - {name: negated, op: negative, inputs: [joined]}
  - {name: out, op: BlockGrad, inputs: [negated]}
inputs: {x: [2, 2], y: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc]
---
# A cell's output is its state too, so the symbol has one node as two of its outputs.
name: output-twice
tags: [graphs]
block: gluon.rnn.RNNCell
params: {hidden_size: 3}
inputs: {data: [2, 4]}
grad_req: [write]
modes: [executor, imperative]
---
# Between two other operators, the backward may work in place.
name: prelu-in-between
tags: [graphs]
graph:
  - {name: before, op: tanh, inputs: [x]}
  - {name: leaky, op: LeakyReLU, inputs: [before, gamma], params: {act_type: prelu}}
  - {name: out, op: sin, inputs: [leaky]}
inputs: {x: [4, 4]}
modes: [executor, imperative, hybrid, static_alloc]
---
name: dropout-in-between
tags: [graphs]
graph:
  - {name: before, op: cos, inputs: [x]}
  - {name: dropped, op: Dropout, inputs: [before]}
  - {name: out, op: sin, inputs: [dropped]}
inputs: {x: [8, 8]}
grad_req: [null, write]
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
calls: 2
