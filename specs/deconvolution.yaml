name: deconvolution
tags: [dense]
op: Deconvolution
axes:
  dim: [1, 2]
  kernel: [1, 2, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  adj: [0, 1]
  groups: [1, 2]
  channels: [3, 8]             # in each group
where: adj < stride and (kernel > 1 or dilate == 1)
params:
  kernel: ${[kernel] * dim}
  stride: ${[stride] * dim}
  dilate: ${[dilate] * dim}
  pad: ${[pad] * dim}
  adj: ${[adj] * dim}
  num_group: ${groups}
  num_filter: ${groups * channels}
inputs:
  data: ${[2, groups * channels] + [3, 4][:dim]}
---
name: deconvolution-bias
tags: [dense]
op: Deconvolution
axes:
  dim: [1, 2]
  channels: [1, 3, 16]
  filters: [1, 5, 16]
  stride: [1, 2]
where: channels < 16 or filters > 1    # `deconvolution-one-filter` has the rest
params:
  kernel: ${[3, 2][:dim]}
  stride: ${[stride] * dim}
  num_filter: ${filters}
  no_bias: false
inputs:
  data: ${[2, channels] + [3] * dim}
---
name: deconvolution-one-filter
tags: [dense]
op: Deconvolution
axes:
  channels: [3, 8, 16, 32]
params: {kernel: [3, 3], num_filter: 1}
inputs:
  data: ${[2, channels, 3, 3]}
grad_req: [null, write]
---
name: deconvolution-target-shape
tags: [dense]
op: Deconvolution
axes:
  dim: [1, 2]
  stride: [2, 3]
  trimmed: [0, 1, 2, 3]        # by how much the target is smaller than the unpadded output
params:
  kernel: ${[3] * dim}
  stride: ${[stride] * dim}
  target_shape: ${[2 * stride + 3 - trimmed] * dim}
  num_filter: 3
inputs:
  data: ${[1, 2] + [3] * dim}
grad_req: {data: [write], weight: [add]}
---
name: deconvolution-modes
tags: [dense]
op: Deconvolution
axes:
  dim: [1, 2]
  channels: [3, 16]
params:
  kernel: ${[2] * dim}
  num_filter: ${channels}
  no_bias: false
inputs:
  data: ${[2, channels] + [3] * dim}
grad_req: {data: [null, write], weight: [write, add], bias: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float32, float64]
---
# The weights change between the calls, which exposes a kernel that caches them or changes their layout.
name: deconvolution-second-call
tags: [dense]
op: Deconvolution
axes:
  dim: [1, 2]
  channels: [3, 16]
params:
  kernel: ${[2] * dim}
  num_filter: ${channels}
  no_bias: false
inputs:
  data: ${[2, channels] + [3] * dim}
grad_req: {weight: [add], default: [write]}
modes: [executor, imperative, static_shape]
phases: [train, predict, inference]
calls: 2
---
# Only MKLDNN and cuDNN have a 3-D kernel.
name: deconvolution-3d
tags: [dense]
op: Deconvolution
axes:
  channels: [3, 16]
  stride: [1, 2]
  pad: [0, 1]
  groups: [1, 2]
params:
  kernel: [2, 3, 2]
  stride: ${[stride] * 3}
  pad: ${[pad] * 3}
  num_group: ${groups}
  num_filter: 4
  no_bias: false
inputs:
  data: ${[1, groups * channels, 3, 2, 3]}
grad_req: [write, add]
backends: [mkldnn, gpu]
