name: layer-norm
tags: [dense]
op: LayerNorm
axes:
  rank: [1, 2, 4]
  axis: [0, 1, -1]
  size: [1, 5, 16]             # along the axis
  output_mean_var: [false, true]
where: axis < rank
params:
  axis: ${axis}
  output_mean_var: ${output_mean_var}
inputs:
  data: ${[2] * (axis % rank) + [size] + [2] * (rank - 1 - axis % rank)}
---
name: layer-norm-modes
tags: [dense, smoke]
op: LayerNorm
axes:
  axis: [1, -1]
params: {axis: "${axis}", eps: 0.01}
inputs: {data: [2, 4, 6]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: group-norm
tags: [dense]
op: GroupNorm
axes:
  rank: [3, 4, 5]
  groups: [1, 2, 4]
  channels: [1, 3]             # in each group
  output_mean_var: [false, true]
params:
  num_groups: ${groups}
  output_mean_var: ${output_mean_var}
inputs:
  data: ${[2, groups * channels] + [4, 1, 2][:rank - 2]}
---
name: group-norm-modes
tags: [dense]
op: GroupNorm
params: {num_groups: 2, eps: 0.01}
inputs: {data: [2, 4, 3, 2]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: instance-norm
tags: [dense]
op: InstanceNorm
axes:
  rank: [3, 4, 5]
  batch: [1, 2]
  channels: [1, 3, 8]
  eps: [0.001, 0.1]
params: {eps: "${eps}"}
inputs:
  data: ${[batch, channels] + [4, 1, 2][:rank - 2]}
---
name: instance-norm-modes
tags: [dense]
op: InstanceNorm
inputs: {data: [2, 3, 2, 3]}
grad_req: {data: [write, add], default: [write]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, predict, inference]
calls: 2
---
name: l2-normalization
tags: [dense]
op: L2Normalization
axes:
  over: [instance, channel, spatial]
  rank: [1, 2, 3, 4]
  channels: [2, 8]
  eps: [1.0e-10, 0.1]
where: over == 'instance' or rank > 2
params: {mode: "${over}", eps: "${eps}"}
inputs:
  data: ${[channels] if rank == 1 else [2, channels] + [3] * (rank - 2)}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: lrn
tags: [dense]
op: LRN
axes:
  nsize: [1, 3, 5]
  channels: [1, 3, 8, 16]
  alpha: [0.0001, 2]
  beta: [0.75, 1.3]
  knorm: [1, 2]
where: nsize <= channels       # `lrn-few-channels` has the rest
params: {nsize: "${nsize}", alpha: "${alpha}", beta: "${beta}", knorm: "${knorm}"}
inputs:
  data: ${[2, channels, 2, 3]}
phases: [train, inference]
---
name: lrn-few-channels
tags: [dense]
op: LRN
axes:
  nsize: [3, 5]
params: {nsize: "${nsize}", alpha: 2}
inputs: {data: [2, 2, 2, 3]}
---
name: lrn-modes
tags: [dense]
op: LRN
axes:
  channels: [5, 16]
params: {nsize: 5, alpha: 2}
inputs:
  data: ${[2, channels, 5, 5]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, predict, inference]
calls: 2
