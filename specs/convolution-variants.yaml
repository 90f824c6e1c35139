# What the `convolution` grid leaves out: three dimensions, 1x1 kernels, dilation and groups.
name: convolution-geometry
tags: [dense]
op: Convolution
axes:
  dim: [1, 2, 3]
  kernel: [1, 2, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  groups: [1, 2]
  channels: [1, 3, 8]          # in each group
where: kernel > 1 or dilate == 1
params:
  kernel: ${[kernel] * dim}
  stride: ${[stride] * dim}
  dilate: ${[dilate] * dim}
  pad: ${[pad] * dim}
  num_group: ${groups}
  num_filter: ${groups * channels}
  no_bias: true
inputs:
  data: ${[2, groups * channels] + [5, 6, 5][:dim]}
---
name: convolution-channels
tags: [dense]
op: Convolution
axes:
  channels: [1, 8, 17, 32]
  filters: [1, 5, 16, 32]
  depthwise: [false, true]
  kernel: [[1, 1], [1, 3], [3, 2]]
  stride: [[1, 1], [2, 1]]
where: not depthwise or (channels > 1 and filters == 1)
params:
  kernel: ${kernel}
  stride: ${stride}
  num_group: ${channels if depthwise else 1}
  num_filter: ${channels if depthwise else filters}
inputs:
  data: ${[1, channels, 5, 4]}
grad_req: [write, add]
---
name: convolution-modes
tags: [dense, smoke]
op: Convolution
axes:
  dim: [1, 2, 3]
  channels: [3, 16]
params:
  kernel: ${[2] * dim}
  num_filter: ${channels}
  layout: ${['NCW', 'NCHW', 'NCDHW'][dim - 1]}
inputs:
  data: ${[2, channels] + [3] * dim}
grad_req: {data: [null, write], weight: [write, add], bias: [write]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float32, float64]
---
# The weights change between the calls, which exposes a kernel that caches them or changes their layout.
name: convolution-second-call
tags: [dense]
op: Convolution
axes:
  dim: [1, 2, 3]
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
name: convolution-channels-last
tags: [dense]
op: Convolution
axes:
  dim: [2, 3]
  channels: [3, 16]
  stride: [1, 2]
  pad: [0, 1]
params:
  kernel: ${[3] * dim}
  stride: ${[stride] * dim}
  pad: ${[pad] * dim}
  num_filter: 8
  layout: ${'NHWC' if dim == 2 else 'NDHWC'}
inputs:
  data: ${[2] + [5] * dim + [channels]}
grad_req: [write, add]
dtypes: [float16, float32]
backends: [gpu]
---
name: convolution-v1
tags: [dense]
op: Convolution_v1
axes:
  kernel: [1, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  groups: [1, 2]
  no_bias: [true, false]
where: kernel > 1 or dilate == 1
params:
  kernel: ${[kernel] * 2}
  stride: ${[stride] * 2}
  dilate: ${[dilate] * 2}
  pad: ${[pad] * 2}
  num_group: ${groups}
  num_filter: 6
  no_bias: ${no_bias}
inputs: {data: [2, 4, 6, 7]}
---
name: convolution-v1-modes
tags: [dense]
op: Convolution_v1
params: {kernel: [2, 3], num_filter: 3}
inputs: {data: [2, 2, 4, 4]}
grad_req: {data: [null, write], weight: [write, add], bias: [write]}
modes: [executor, imperative, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: im2col
tags: [dense]
op: im2col
axes:
  kernel: [[1, 1], [3, 3], [2, 3]]
  stride: [[1, 1], [2, 1]]
  dilate: [1, 2]
  pad: [0, 1]
  channels: [1, 3]
params:
  kernel: ${kernel}
  stride: ${stride}
  dilate: ${[dilate] * 2}
  pad: ${[pad] * 2}
inputs:
  data: ${[2, channels, 5, 6]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: im2col-dimensions
tags: [dense]
op: im2col
axes:
  dim: [1, 2, 3]
params: {kernel: "${[2] * dim}"}
inputs:
  data: ${[1, 2] + [3] * dim}
---
name: col2im
tags: [dense]
op: col2im
axes:
  kernel: [1, 2, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  channels: [1, 3]
params:
  output_size: [5, 5]
  kernel: ${[kernel] * 2}
  stride: ${[stride] * 2}
  dilate: ${[dilate] * 2}
  pad: ${[pad] * 2}
inputs:
  data: ${[2, channels * kernel ** 2, ((4 + 2 * pad - dilate * (kernel - 1)) // stride + 1) ** 2]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: col2im-dimensions
tags: [dense]
op: col2im
axes:
  dim: [1, 2, 3]
params: {output_size: "${[3] * dim}", kernel: "${[2] * dim}"}
inputs:
  data: ${[1, 2 ** dim, 2 ** dim]}
