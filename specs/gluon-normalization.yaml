# Gluon's normalizations against their documentation. The variance of the data is about as large as the default
# epsilon, so that any other epsilon shows.
name: gluon-batch-norm
tags: [gluon]
block: gluon.nn.${layer}
axes:
  layer: [BatchNorm, BatchNormReLU]
  options:
    - {}
    - {momentum: 0.6, epsilon: 0.0003, in_channels: 3}
    - {axis: 2}
    - {axis: -1}
    - {center: false}
    - {scale: false}
    - {use_global_stats: true, epsilon: 0.3}
    - {beta_initializer: ones, gamma_initializer: zeros, running_mean_initializer: ones, running_variance_initializer: zeros}
params: ${options}
inputs: {data: {shape: [2, 3, 4, 5], range: [-0.01, 0.01]}}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
---
# With data of this size, the moving statistics move far enough to show the momentum. They stay float32 in float16.
name: gluon-batch-norm-statistics
tags: [gluon]
block: gluon.nn.BatchNorm
inputs: {data: {shape: [4, 3, 5], range: [-1, 3]}}
grad_req: [write]
modes: [imperative]
dtypes: [float16, float32, float64]
calls: 2
---
name: gluon-sync-batch-norm
tags: [gluon]
block: gluon.${module}.SyncBatchNorm
axes:
  module: [contrib.nn, nn]
  options:
    - {}
    - {momentum: 0.6, epsilon: 0.0003, in_channels: 3, num_devices: 1}
    - {center: false}
    - {scale: false}
    - {use_global_stats: true, epsilon: 0.3}
    - {beta_initializer: ones, gamma_initializer: zeros, running_mean_initializer: ones, running_variance_initializer: zeros}
params: ${options}
inputs: {data: {shape: [2, 3, 4, 5], range: [-0.01, 0.01]}}
grad_req: [write]
modes: [imperative]
phases: [train, inference]
# By default it waits for every GPU of the node.
backends: [mkldnn, native]
---
name: gluon-layer-and-instance-norm
tags: [gluon]
block: gluon.nn.${layer}
axes:
  layer: [LayerNorm, InstanceNorm]
  options:
    - {}
    - {axis: 1, epsilon: 0.0003, scale: true}
    - {axis: 2, epsilon: 0.0003, scale: true, in_channels: 4}
    - {axis: 3, center: false, scale: true}
    - {scale: false}
    - {scale: true, beta_initializer: ones, gamma_initializer: zeros}
params: ${options}
inputs: {data: {shape: [2, 3, 4, 5], range: [-0.01, 0.01]}}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-group-norm
tags: [gluon]
block: gluon.nn.GroupNorm
axes:
  options:
    - {}
    - {num_groups: 2, epsilon: 0.0003}
    - {num_groups: 3, center: false}
    - {num_groups: 3, scale: false}
    - {in_channels: 6}
    - {beta_initializer: ones, gamma_initializer: zeros}
params: ${options}
inputs: {data: {shape: [2, 6, 5], range: [-0.01, 0.01]}}
grad_req: [write]
modes: [imperative, hybrid]
