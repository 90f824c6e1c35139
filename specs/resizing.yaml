name: adaptive-avg-pooling
tags: [dense]
op: _contrib_AdaptiveAvgPooling2D
axes:
  batch: [1, 2]
  channels: [1, 8, 17]
  height: [1, 4, 7]
  width: [4, 6]
  output_size: [[], [1], [2], [3, 2], [5, 8]]
params:
  output_size: ${output_size}
inputs:
  data: ${[batch, channels, height, width]}
---
name: adaptive-avg-pooling-modes
tags: [dense]
op: _contrib_AdaptiveAvgPooling2D
params:
  output_size: [2, 3]
inputs:
  data: [2, 2, 5, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: bilinear-resize
tags: [dense]
op: _contrib_BilinearResize2D
axes:
  channels: [1, 3]
  height: [1, 4]
  width: [2, 5]
  new_height: [1, 4, 7]
  new_width: [3, 5]
  align_corners: [true, false]
params:
  height: ${new_height}
  width: ${new_width}
  align_corners: ${align_corners}
inputs:
  data: ${[2, channels, height, width]}
---
name: bilinear-resize-scale
tags: [dense]
op: _contrib_BilinearResize2D
axes:
  mode: [size, odd_scale]
  height: [3, 4]
  width: [4, 5]
  scale_height: [0.5, 2]
  scale_width: [0.75, 1.5]
  align_corners: [true, false]
params:
  mode: ${mode}
  scale_height: ${scale_height}
  scale_width: ${scale_width}
  align_corners: ${align_corners}
inputs:
  data: ${[1, 2, height, width]}
---
name: bilinear-resize-parity
tags: [dense]
op: _contrib_BilinearResize2D
axes:
  mode: [to_even_down, to_even_up, to_odd_down, to_odd_up]
  height: [3, 4]
  width: [4, 5]
  align_corners: [true, false]
params:
  mode: ${mode}
  align_corners: ${align_corners}
inputs:
  data: ${[1, 2, height, width]}
---
name: bilinear-resize-like
tags: [dense]
op: _contrib_BilinearResize2D
axes:
  new_height: [2, 5]
  align_corners: [true, false]
params:
  mode: like
  align_corners: ${align_corners}
inputs:
  data: [2, 2, 3, 4]
  like: ${[2, 2, new_height, 4]}
---
name: bilinear-resize-one-scale
tags: [dense]
op: _contrib_BilinearResize2D
axes:
  scaled: [height, width]
params:
  height: 2
  width: 3
  scale_height: ${2 if scaled == 'height' else None}
  scale_width: ${2 if scaled == 'width' else None}
inputs:
  data: [1, 2, 3, 4]
phases: [inference]
---
name: bilinear-resize-modes
tags: [dense]
op: _contrib_BilinearResize2D
params:
  height: 5
  width: 3
inputs:
  data: [2, 2, 3, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: upsampling-nearest
tags: [dense]
op: UpSampling
axes:
  batch: [1, 2]
  channels: [1, 3, 16]
  height: [1, 3]
  width: [1, 4]
  scale: [1, 2, 3]
params:
  sample_type: nearest
  scale: ${scale}
inputs:
  data: ${[batch, channels, height, width]}
---
name: upsampling-several
tags: [dense]
op: UpSampling
axes:
  multi_input_mode: [concat, sum]
  scale: [1, 2, 3]
  channels: [1, 3]
  second_height: [1, 2]
params:
  sample_type: nearest
  scale: ${scale}
  multi_input_mode: ${multi_input_mode}
inputs:
  first: ${[2, channels, 2, 4]}
  second: ${[2, channels, second_height, 2 * second_height]}
---
name: upsampling-bilinear
tags: [dense]
op: UpSampling
axes:
  batch: [1, 2]
  channels: [1, 3, 8]
  height: [1, 3]
  scale: [1, 2, 3, 4]
params:
  sample_type: bilinear
  num_filter: ${channels}
  scale: ${scale}
inputs:
  data: ${[batch, channels, height, 2]}
  weight: ${[channels, 1] + [2 * scale - scale % 2] * 2}
---
name: upsampling-modes
tags: [dense]
op: UpSampling
params:
  sample_type: nearest
  scale: 2
inputs:
  data: [2, 2, 2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: crop
tags: [dense]
op: Crop
axes:
  channels: [1, 3]
  height: [1, 4]
  width: [2, 3]
  top: [0, 1]
  left: [0, 2]
  center_crop: [false, true]
params:
  h_w: ${[height, width]}
  offset: ${[top, left]}
  center_crop: ${center_crop}
inputs:
  data: ${[2, channels, 5, 5]}
---
name: crop-like
tags: [dense]
op: Crop
axes:
  top: [0, 1]
  center_crop: [false, true]
params:
  offset: ${[top, 1]}
  center_crop: ${center_crop}
inputs:
  data: [2, 2, 5, 4]
  like: [2, 2, 2, 3]
---
name: crop-modes
tags: [dense]
op: Crop
params:
  h_w: [2, 3]
  offset: [1, 0]
inputs:
  data: [2, 2, 4, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: correlation
tags: [dense]
op: Correlation
axes:
  kernel_size: [1, 3]
  max_displacement: [0, 1, 2]
  stride1: [1, 2]
  stride2: [1, 2]
  pad_size: [0, 2]
  is_multiply: [true, false]
where: kernel_size + 2 * max_displacement <= 5 + 2 * pad_size
params:
  kernel_size: ${kernel_size}
  max_displacement: ${max_displacement}
  stride1: ${stride1}
  stride2: ${stride2}
  pad_size: ${pad_size}
  is_multiply: ${is_multiply}
inputs:
  data1: [2, 2, 5, 6]
---
name: correlation-modes
tags: [dense]
op: Correlation
params:
  pad_size: 1
inputs:
  data1: [1, 2, 3, 4]
  data2: [1, 2, 3, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
