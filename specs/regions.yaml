name: roi-pooling
tags: [dense]
op: ROIPooling
axes:
  batch: [1, 3]
  regions: [1, 4]
  spatial_scale: [1, 0.5]
  channels: [1, 3]
  bins_high: [1, 2, 3]
  bins_wide: [1, 4]
params:
  pooled_size: ${[bins_high, bins_wide]}
  spatial_scale: ${spatial_scale}
inputs:
  data: ${[batch, channels, 6, 7]}
  rois: ${[regions, 5]}
---
name: roi-pooling-modes
tags: [dense]
op: ROIPooling
params:
  pooled_size: [2, 2]
  spatial_scale: 1
inputs:
  data: [2, 2, 6, 7]
  rois: [3, 5]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: roi-align
tags: [dense]
op: _contrib_ROIAlign
axes:
  batch: [1, 3]
  regions: [1, 4]
  spatial_scale: [1, 0.5]
  bins_high: [1, 3]
  sample_ratio: [-1, 1, 2]
  position_sensitive: [false, true]
  aligned: [false, true]
params:
  pooled_size: ${[bins_high, 2]}
  spatial_scale: ${spatial_scale}
  sample_ratio: ${sample_ratio}
  position_sensitive: ${position_sensitive}
  aligned: ${aligned}
inputs:
  data: ${[batch, 4 * bins_high if position_sensitive else 2, 6, 7]}
  rois: ${[regions, 5]}
---
# A region with a negative image index is documented to give zeros.
name: roi-align-ignored-region
tags: [dense]
op: _contrib_ROIAlign
params:
  pooled_size: [2, 2]
  spatial_scale: 1
inputs:
  data: [1, 2, 5, 5]
  rois: {values: [[0, 0.5, 0.5, 3, 4], [-1, 1, 1, 4, 4]]}
modes: [executor, imperative]
---
name: roi-align-modes
tags: [dense]
op: _contrib_ROIAlign
params:
  pooled_size: [2, 2]
  spatial_scale: 1
inputs:
  data: [2, 2, 6, 7]
  rois: [3, 5]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: ps-roi-pooling
tags: [dense]
op: _contrib_PSROIPooling
axes:
  batch: [1, 3]
  regions: [1, 4]
  spatial_scale: [1, 0.5]
  output_dim: [1, 2]
  pooled_size: [1, 2, 4]
  group_size: [0, 1, 2]
where: group_size < pooled_size
params:
  spatial_scale: ${spatial_scale}
  output_dim: ${output_dim}
  pooled_size: ${pooled_size}
  group_size: ${group_size}
inputs:
  data: ${[batch, output_dim * (group_size or pooled_size) ** 2, 6, 7]}
  rois: ${[regions, 5]}
---
name: ps-roi-pooling-modes
tags: [dense]
op: _contrib_PSROIPooling
params:
  output_dim: 2
  pooled_size: 2
  spatial_scale: 1
inputs:
  data: [2, 8, 6, 7]
  rois: [3, 5]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: deformable-ps-roi-pooling
tags: [dense]
op: _contrib_DeformablePSROIPooling
axes:
  classes: [1, 2]
  spatial_scale: [1, 0.5]
  pooled_size: [2, 3]
  group_size: [1, 2]
  part_size: [0, 1]
  sample_per_part: [1, 2]
params:
  output_dim: 2
  trans_std: 0.25
  spatial_scale: ${spatial_scale}
  pooled_size: ${pooled_size}
  group_size: ${group_size}
  part_size: ${part_size}
  sample_per_part: ${sample_per_part}
inputs:
  data: ${[2, 2 * group_size ** 2, 6, 7]}
  rois: [3, 5]
  trans: ${[3, 2 * classes] + [part_size or pooled_size] * 2}
---
name: deformable-ps-roi-pooling-unshifted
tags: [dense]
op: _contrib_DeformablePSROIPooling
axes:
  spatial_scale: [1, 0.5]
  pooled_size: [1, 2]
  group_size: [1, 2]
  sample_per_part: [1, 2]
params:
  output_dim: 2
  no_trans: true
  spatial_scale: ${spatial_scale}
  pooled_size: ${pooled_size}
  group_size: ${group_size}
  sample_per_part: ${sample_per_part}
inputs:
  data: ${[2, 2 * group_size ** 2, 6, 7]}
  rois: [3, 5]
---
name: deformable-ps-roi-pooling-modes
tags: [dense]
op: _contrib_DeformablePSROIPooling
params:
  output_dim: 1
  group_size: 2
  pooled_size: 2
  spatial_scale: 1
  trans_std: 0.25
inputs:
  data: [2, 4, 6, 7]
  rois: [3, 5]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
