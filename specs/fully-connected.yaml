name: fully-connected
tags: [dense]
op: FullyConnected
axes:
  batch: [1, 4]
  rank: [2, 3, 4]
  features: [1, 5, 16]
  hidden: [1, 3, 16]
  flatten: [true, false]
  no_bias: [true, false]
where: rank > 2 or flatten
params:
  num_hidden: ${hidden}
  flatten: ${flatten}
  no_bias: ${no_bias}
inputs:
  data: ${[batch] + [2] * (rank - 2) + [features]}
---
name: fully-connected-modes
tags: [dense]
op: FullyConnected
axes:
  features: [3, 16]
  flatten: [true, false]
params: {num_hidden: 4, flatten: "${flatten}"}
inputs:
  data: ${[2, 3, features]}
grad_req: {weight: [write, add], bias: [write], default: [null, write, add]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict]
dtypes: [float32, float64]
---
# The weights change between the calls, which exposes a kernel that caches them.
name: fully-connected-second-call
tags: [dense]
op: FullyConnected
axes:
  features: [3, 16]
  no_bias: [true, false]
params: {num_hidden: 2, no_bias: "${no_bias}"}
inputs:
  data: ${[2, features]}
grad_req: {default: [write, add], bias: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, inference]
calls: 2
---
# An executor without any gradient is optimized as one for inference is, whatever the phase.
name: fully-connected-frozen
tags: [dense, smoke]
op: FullyConnected
params: {num_hidden: 2, no_bias: true}
inputs: {data: [2, 3]}
grad_req: [null, write]
modes: [executor, imperative]
calls: 2
