# On mkldnn a convolution may leave its result with the channels in blocks of 8 or 16. These specs hand such an array
# to the operators that read memory directly, or have an MKLDNN kernel of their own.

name: layout-into-one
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
