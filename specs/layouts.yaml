# On mkldnn a convolution may leave its result with the channels in blocks of 8 or 16. These specs hand such an array
# to the operators that read memory directly, or have an MKLDNN kernel of their own. In the backward it does the
# same to the operator before it.

name: layout-into-one
tags: [graphs, smoke]
axes:
  then: [Flatten, identity, relu, square, sum, transpose]
  filters: [3, 16]
graph:
  - name: conv
    op: Convolution
    inputs: [x, w]
    params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}
  - {name: out, op: "${then}", inputs: [conv]}
inputs: {x: [2, 3, 4, 4]}
grad_req: [write]
modes: [executor, imperative, static_shape]
phases: [train, inference]
---
name: layout-into-two
tags: [graphs]
axes:
  then: [elemwise_add, elemwise_mul, add_n, Concat]
  filters: [3, 16]
graph:
  - name: conv
    op: Convolution
    inputs: [x, w]
    params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}
  - {name: out, op: "${then}", inputs: [conv, y]}
inputs: {x: [2, 3, 4, 4], y: "${[2, filters, 4, 4]}"}
grad_req: [write]
modes: [executor, imperative, static_shape]
phases: [train, inference]
---
name: layout-into-slice
tags: [graphs]
axes:
  begin: [0, 1]
  end: [2, null]
  filters: [3, 16]
graph:
  - name: conv
    op: Convolution
    inputs: [x, w]
    params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}
  - {name: out, op: slice, inputs: [conv], params: {begin: [0, "${begin}"], end: [2, "${end}"]}}
inputs: {x: [2, 3, 4, 4]}
grad_req: [write]
modes: [executor, imperative]
phases: [train, inference]
---
name: layout-into-concat
tags: [graphs]
axes:
  filters: [3, 16]
graph:
  - name: conv
    op: Convolution
    inputs: [x, w]
    params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}
  - {name: out, op: Concat, inputs: [conv, x], params: {dim: 1}}
inputs: {x: [2, 3, 4, 4]}
grad_req: [write]
modes: [executor, imperative, static_shape]
phases: [train, inference]
---
name: layout-into-reshape
tags: [graphs]
axes:
  filters: [3, 16]
graph:
  - name: conv
    op: Convolution
    inputs: [x, w]
    params: {kernel: [3, 3], pad: [1, 1], num_filter: "${filters}", no_bias: true}
  - {name: blocks, op: Reshape, inputs: [conv], params: {shape: [0, 0, 2, 2, 2, 2]}}
  - {name: out, op: transpose, inputs: [blocks], params: {axes: [0, 1, 4, 2, 5, 3]}}
inputs: {x: [2, 3, 4, 4]}
grad_req: [write]
modes: [executor, imperative, static_shape]
phases: [train, inference]
---
name: layout-into-softmax
tags: [graphs]
axes:
  then: [softmax, log_softmax]
  axis: [1, 3]
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [x, w], params: {kernel: [1, 1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: "${then}", inputs: [conv], params: {axis: "${axis}"}}
inputs: {x: [2, 4, 3, 7]}
grad_req: [write]
modes: [executor, imperative]
phases: [train, inference]
---
name: joined-into-softmax
tags: [graphs]
axes: {then: [softmax, log_softmax], channels: [1, 2]}
graph:
  - {name: joined, op: Concat, inputs: [a, b], params: {dim: 1}}
  - {name: out, op: "${then}", inputs: [joined]}
inputs: {a: [2, "${channels}", 2, 2], b: [2, 2, 2, 2]}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-back-into-one
tags: [graphs]
axes:
  first: [relu, tanh, LeakyReLU, softmax, log_softmax, BatchNorm, LayerNorm, identity]
  channels: [3, 16]
  filters: [3, 16]
graph:
  - {name: before, op: "${first}", inputs: [x]}
  - {name: out, op: Convolution, inputs: [before, w], params: {kernel: [3, 3], num_filter: "${filters}", no_bias: true}}
inputs:
  x: ${[2, channels, 5, 5]}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-back-into-pooling
tags: [graphs]
axes:
  pool_type: [max, avg]
  channels: [3, 16]
  filters: [3, 16]
graph:
  - {name: before, op: Pooling, inputs: [x], params: {kernel: [2, 2], pool_type: "${pool_type}"}}
  - {name: out, op: Convolution, inputs: [before, w], params: {kernel: [3, 3], num_filter: "${filters}", no_bias: true}}
inputs:
  x: ${[2, channels, 5, 5]}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-back-into-lrn
tags: [graphs]
axes:
  channels: [3, 8, 16]
  filters: [3, 16]
graph:
  - {name: before, op: LRN, inputs: [x], params: {nsize: 3, alpha: 2}}
  - {name: out, op: Convolution, inputs: [before, w], params: {kernel: [3, 3], num_filter: "${filters}", no_bias: true}}
inputs:
  x: ${[2, channels, 5, 5]}
grad_req: [write]
modes: [executor, imperative]
