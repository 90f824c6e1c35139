name: image-flip-left-right
tags: [dense]
op: _image_flip_left_right
axes:
  height: [1, 2, 3]
  width: [1, 2, 3]
  channels: [1, 3]
inputs:
  data: ${[height, width, channels]}
---
name: image-flip-left-right-modes
tags: [dense]
op: _image_flip_left_right
inputs:
  data: [2, 4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: image-flip-top-bottom
tags: [dense]
op: _image_flip_top_bottom
axes:
  height: [1, 2, 3]
  width: [1, 2, 3]
  channels: [1, 3]
inputs:
  data: ${[height, width, channels]}
---
name: image-flip-top-bottom-modes
tags: [dense]
op: _image_flip_top_bottom
inputs:
  data: [2, 4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: image-adjust-lighting
tags: [dense]
op: _image_adjust_lighting
axes:
  height: [1, 3]
  width: [1, 4]
  channels: [1, 3]
  strength: [0.1, -1]
params:
  alpha: ${[strength, 2 * strength, -strength]}
inputs:
  data: ${[height, width, channels]}
---
name: image-adjust-lighting-modes
tags: [dense]
op: _image_adjust_lighting
params:
  alpha: [0.1, 0.2, -0.1]
inputs:
  data: [2, 4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: image-crop
tags: [dense]
op: _image_crop
axes:
  batched: [false, true]
  channels: [1, 3]
  x: [0, 2]
  y: [0, 1]
  width: [1, 3]
  height: [1, 3]
params:
  x: ${x}
  y: ${y}
  width: ${width}
  height: ${height}
inputs:
  data: ${([2] if batched else []) + [4, 5, channels]}
---
name: image-crop-modes
tags: [dense]
op: _image_crop
params:
  x: 1
  y: 0
  width: 2
  height: 2
inputs:
  data: [3, 4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: image-to-tensor
tags: [dense]
op: _image_to_tensor
axes:
  batched: [false, true]
  height: [1, 3]
  width: [1, 4]
  channels: [1, 3]
inputs:
  data: ${([2] if batched else []) + [height, width, channels]}
---
name: image-to-tensor-modes
tags: [dense]
op: _image_to_tensor
inputs:
  data: [2, 4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
---
name: image-normalize
tags: [dense]
op: _image_normalize
axes:
  batched: [false, true]
  channels: [1, 3]
  height: [1, 3]
  width: [1, 4]
  means: [1, 3]
  deviations: [1, 3]
where: max(means, deviations) <= channels
params:
  mean: ${[0.5, -0.25, 2][:means]}
  std: ${[0.5, 2, 3][:deviations]}
inputs:
  data: ${([2] if batched else []) + [channels, height, width]}
---
name: image-normalize-defaults
tags: [dense]
op: _image_normalize
inputs:
  data: [3, 2, 2]
modes: [executor, imperative]
phases: [inference]
---
name: image-normalize-modes
tags: [dense]
op: _image_normalize
params:
  mean: [0.5, -0.25, 2]
  std: [0.5, 2, 3]
inputs:
  data: [3, 2, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
