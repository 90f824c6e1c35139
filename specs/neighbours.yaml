# Kinds of case in which `sweep explore` found defects: an operator that is right alone, and wrong beside another or
# in another mode. Inputs have the names that shrunk graphs give them, so that one known defect matches both.

name: sum-of-result-and-input
tags: [graphs]
graph:
  - {name: wave, op: sin, inputs: [data]}
  - {name: out, op: elemwise_add, inputs: [wave, rhs]}
inputs: {data: [2, 16], rhs: [2, 16]}
grad_req: {data: [write], rhs: [write, add]}
modes: [executor, imperative, hybrid]
---
name: sum-of-input-and-chain
tags: [graphs]
graph:
  - {name: once, op: sin, inputs: [data]}
  - {name: twice, op: sin, inputs: [once]}
  - {name: out, op: elemwise_add, inputs: [lhs, twice]}
inputs: {data: [2, 16], lhs: [2, 16]}
grad_req: {data: [write], lhs: [null, write]}
modes: [executor, imperative, hybrid]
---
name: sum-beside-its-input
tags: [graphs]
axes:
  then: [elemwise_sub, Concat, stack]
graph:
  - {name: sum, op: elemwise_add, inputs: [lhs, rhs]}
  - {name: out, op: "${then}", inputs: [sum, lhs]}
inputs: {lhs: [2, 64], rhs: [2, 64]}
grad_req: {lhs: [write], rhs: [null, write]}
modes: [executor, hybrid, static_alloc]
---
name: layout-through-a-view
tags: [graphs]
axes:
  dim: [1, 2, 3]
  view: [[Flatten, {}], [Reshape, {shape: [3, -1, 2, 2]}]]
  then: [[slice, {begin: [0], end: [1]}], [transpose, {}], [relu, {}], [sum, {axis: 1}]]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: "${[1] * dim}", num_filter: 8, no_bias: true}}
  - {name: seen, op: "${view[0]}", inputs: [conv], params: "${view[1]}"}
  - {name: out, op: "${then[0]}", inputs: [seen], params: "${then[1]}"}
inputs: {data: "${[1] * (dim + 1) + [3]}"}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-into-batch-norm-axis
tags: [graphs]
axes:
  axis: [0, 2, -1]
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1, 1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: BatchNorm, inputs: [conv], params: {axis: "${axis}", fix_gamma: false}}
inputs: {data: [2, 3, 4, 5]}
grad_req: [write]
modes: [executor, imperative]
---
name: np-joining-results
tags: [graphs, numpy]
axes:
  join: [np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack]
  shape: [[3], [2, 3]]
graph:
  - {name: wave, op: np.sin, inputs: [x]}
  - {name: out, op: "${join}", inputs: [wave]}
inputs: {x: "${shape}"}
grad_req: [write]
modes: [imperative, hybrid, static_shape]
---
name: sequence-without-lengths
tags: [dense]
op: ${op}
axes:
  op: [SequenceLast, SequenceMask, SequenceReverse]
inputs: {data: [3, 2, 4]}
grad_req: [write]
modes: [executor, imperative, hybrid]
