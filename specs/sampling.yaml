name: bilinear-sampler
tags: [dense]
op: BilinearSampler
axes:
  batch: [1, 2]
  channels: [1, 3]
  height: [2, 5]
  width: [3, 4]
  grid_height: [1, 3]
  reach: [0.9, 1.4]
inputs:
  data: ${[batch, channels, height, width]}
  grid: {shape: "${[batch, 2, grid_height, 4]}", range: "${[-reach, reach]}"}
---
name: bilinear-sampler-modes
tags: [dense]
op: BilinearSampler
inputs:
  data: [2, 2, 3, 4]
  grid: [2, 2, 2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: grid-generator
tags: [dense]
op: GridGenerator
axes:
  transform_type: [affine, warp]
  batch: [1, 2, 3]
  height: [2, 3, 6]
  width: [2, 5, 7]
params:
  transform_type: ${transform_type}
  target_shape: ${[height, width]}
inputs:
  data: ${[batch, 6] if transform_type == 'affine' else [batch, 2, height, width]}
---
name: grid-generator-modes
tags: [dense]
op: GridGenerator
params:
  transform_type: affine
  target_shape: [3, 4]
inputs:
  data: [2, 6]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: spatial-transformer
tags: [dense]
op: SpatialTransformer
axes:
  batch: [1, 2]
  channels: [1, 3]
  height: [2, 5]
  width: [3, 4]
  target_height: [2, 3]
  target_width: [2, 5]
params:
  transform_type: affine
  sampler_type: bilinear
  target_shape: ${[target_height, target_width]}
inputs:
  data: ${[batch, channels, height, width]}
---
name: spatial-transformer-modes
tags: [dense]
op: SpatialTransformer
params:
  transform_type: affine
  sampler_type: bilinear
  target_shape: [3, 2]
inputs:
  data: [2, 2, 3, 4]
  loc: [2, 6]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: deformable-convolution
tags: [dense]
op: _contrib_DeformableConvolution
axes:
  kernel_height: [1, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  num_group: [1, 2]
  num_deformable_group: [1, 2]
params:
  kernel: ${[kernel_height, 2]}
  stride: ${[stride, 1]}
  dilate: ${[1, dilate]}
  pad: ${[pad, pad]}
  num_filter: 4
  num_group: ${num_group}
  num_deformable_group: ${num_deformable_group}
  no_bias: true
inputs:
  data: [2, 4, 4, 4]
---
name: deformable-convolution-bias
tags: [dense]
op: _contrib_DeformableConvolution
params:
  kernel: [2, 2]
  num_filter: 3
inputs:
  data: [2, 2, 3, 4]
modes: [executor, imperative]
---
name: deformable-convolution-modes
tags: [dense]
op: _contrib_DeformableConvolution
params:
  kernel: [2, 2]
  num_filter: 2
inputs:
  data: [1, 2, 3, 3]
  offset: [1, 8, 2, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
grad_req: {data: [write, add], default: [write]}
---
# The CPU has the forward alone.
name: modulated-deformable-convolution-forward
tags: [dense]
op: _contrib_ModulatedDeformableConvolution
axes:
  kernel_height: [1, 3]
  stride: [1, 2]
  dilate: [1, 2]
  pad: [0, 1]
  num_group: [1, 2]
  num_deformable_group: [1, 2]
  no_bias: [false, true]
  im2col_step: [1, 64]
params:
  kernel: ${[kernel_height, 2]}
  stride: ${[stride, 1]}
  dilate: ${[1, dilate]}
  pad: ${[pad, pad]}
  num_filter: 4
  num_group: ${num_group}
  num_deformable_group: ${num_deformable_group}
  no_bias: ${no_bias}
  im2col_step: ${im2col_step}
inputs:
  data: [2, 4, 4, 4]
phases: [inference]
---
name: modulated-deformable-convolution-forward-modes
tags: [dense]
op: _contrib_ModulatedDeformableConvolution
params:
  kernel: [2, 2]
  num_filter: 2
inputs:
  data: [1, 2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [inference]
dtypes: [float32, float64]
calls: 2
---
name: modulated-deformable-convolution
tags: [dense]
op: _contrib_ModulatedDeformableConvolution
axes:
  num_group: [1, 2]
  num_deformable_group: [1, 2]
params:
  kernel: [2, 2]
  pad: [1, 1]
  num_filter: 4
  num_group: ${num_group}
  num_deformable_group: ${num_deformable_group}
inputs:
  data: [2, 4, 3, 4]
grad_req: {bias: [write], default: [null, write, add]}
modes: [executor, imperative]
backends: [gpu]
