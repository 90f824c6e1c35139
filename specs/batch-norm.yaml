name: batch-norm
tags: [dense]
op: BatchNorm
axes:
  rank: [2, 3, 4, 5]
  axis: [1, -1]
  channels: [1, 3, 16]
  fix_gamma: [false, true]
  use_global_stats: [false, true]
params:
  axis: ${axis}
  fix_gamma: ${fix_gamma}
  use_global_stats: ${use_global_stats}
inputs:
  data: ${[4, channels] + [2] * (rank - 2) if axis == 1 else [4] + [2] * (rank - 2) + [channels]}
---
name: batch-norm-statistics
tags: [dense]
op: BatchNorm
axes:
  axis: [0, 1, 2]
  eps: [0.00001, 0.1]
  momentum: [0, 0.7]
  use_global_stats: [false, true]
params:
  axis: ${axis}
  eps: ${eps}
  momentum: ${momentum}
  use_global_stats: ${use_global_stats}
  fix_gamma: false
  output_mean_var: true
inputs: {data: [3, 8, 2, 2]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative]
phases: [train, inference]
---
name: batch-norm-modes
tags: [dense, smoke]
op: BatchNorm
axes:
  channels: [3, 16]
params: {fix_gamma: false}
inputs:
  data: ${[2, channels, 3, 2]}
grad_req: {data: [null, write], gamma: [write, add], beta: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
# Only MKLDNN has a kernel for it.
name: batch-norm-with-relu
tags: [dense]
op: _contrib_BatchNormWithReLU
axes:
  batch: [1, 4]
  channels: [3, 16]
  fix_gamma: [false, true]
  use_global_stats: [false, true]
params:
  fix_gamma: ${fix_gamma}
  use_global_stats: ${use_global_stats}
inputs:
  data: ${[batch, channels, 2, 3]}
modes: [imperative]
phases: [train, inference]
backends: [mkldnn]
---
name: batch-norm-with-relu-modes
tags: [dense]
op: _contrib_BatchNormWithReLU
params: {fix_gamma: false}
inputs: {data: [2, 2, 2, 2]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative, hybrid]
phases: [train, predict, inference]
---
name: batch-norm-v1
tags: [dense]
op: BatchNorm_v1
axes:
  rank: [2, 4]
  channels: [1, 8]
  fix_gamma: [false, true]
  use_global_stats: [false, true]
params:
  fix_gamma: ${fix_gamma}
  use_global_stats: ${use_global_stats}
inputs:
  data: ${[4, channels] + [2] * (rank - 2)}
---
name: batch-norm-v1-modes
tags: [dense]
op: BatchNorm_v1
axes:
  output_mean_var: [false, true]
params: {fix_gamma: false, eps: 0.1, momentum: 0.7, output_mean_var: "${output_mean_var}"}
inputs: {data: [2, 3, 2, 2]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, hybrid, static_shape]
phases: [train, predict, inference]
calls: 2
---
name: batch-norm-v1-ranks
tags: [dense]
op: BatchNorm_v1
axes:
  rank: [3, 4, 5]
params: {fix_gamma: false}
inputs:
  data: ${[4, 3] + [2] * (rank - 2)}
grad_req: [write]
---
name: sync-batch-norm
tags: [dense]
op: _contrib_SyncBatchNorm
axes:
  rank: [2, 3, 4]
  channels: [1, 8]
  fix_gamma: [false, true]
  use_global_stats: [false, true]
params:
  # Layers with one key share their buffers for the life of the process, so each width needs its own.
  key: ${'narrow' if channels == 1 else 'wide'}
  fix_gamma: ${fix_gamma}
  use_global_stats: ${use_global_stats}
inputs:
  data: ${[4, channels] + [2] * (rank - 2)}
---
name: sync-batch-norm-modes
tags: [dense]
op: _contrib_SyncBatchNorm
axes:
  output_mean_var: [false, true]
params: {key: modes, fix_gamma: false, eps: 0.1, momentum: 0.7, output_mean_var: "${output_mean_var}"}
inputs: {data: [2, 3, 2, 2]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative, hybrid]
phases: [train, predict, inference]
calls: 2
