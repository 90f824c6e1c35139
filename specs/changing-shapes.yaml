# One executor or block, called with inputs that grow and shrink.
name: changing-convolution
tags: [deployed]
axes: {batch: 3, size: 6, channels: [3, 16]}
op: Convolution
params: {kernel: [3, 3], num_filter: 16}
inputs: {data: ["${batch}", "${channels}", "${size}", "${size}"]}
calls: [{batch: 3}, {batch: 4, size: 8}, {batch: 1}]
grad_req: [write, add]
modes: [executor, hybrid, static_alloc, static_shape]
---
name: changing-dense
tags: [deployed]
axes: {length: 4}
graph:
  - {name: dense, op: FullyConnected, inputs: [x], params: {num_hidden: 5, flatten: false}}
  - {name: out, op: tanh, inputs: [dense]}
inputs: {x: [2, "${length}", 3]}
calls: [{length: 4}, {length: 2}, {length: 2}, {length: 7}]
grad_req: {x: [null, write, add], default: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape, exported]
phases: [train, inference]
