name: box-nms
tags: [dense]
op: _contrib_box_nms
axes:
  overlap_thresh: [0.2, 0.6]
  valid_thresh: [0, 0.5]
  topk: [-1, 3]
  id_index: [-1, 0]
  force_suppress: [false, true]
  in_format: [corner, center]
  out_format: [corner, center]
where: id_index == 0 or not force_suppress
params:
  overlap_thresh: ${overlap_thresh}
  valid_thresh: ${valid_thresh}
  topk: ${topk}
  id_index: ${id_index}
  force_suppress: ${force_suppress}
  in_format: ${in_format}
  out_format: ${out_format}
inputs:
  data: [2, 2, 6, 6]
---
name: box-nms-columns
tags: [dense]
op: _contrib_box_nms
axes:
  coord_start: [0, 1]
  score_index: [5, 7]
  background_id: [-1, 0, 1]
params:
  id_index: 6
  coord_start: ${coord_start}
  score_index: ${score_index}
  background_id: ${background_id}
inputs:
  data: [3, 6, 8]
---
# A box may start left of the image.
name: box-nms-negative-x
tags: [dense]
op: _contrib_box_nms
axes:
  in_format: [corner, center]
  out_format: [corner, center]
params:
  in_format: ${in_format}
  out_format: ${out_format}
inputs:
  data: {values: [[0, 0.9, -1, 0.5, 2, 3], [0, 0.8, 5, 5, 6, 7]]}
phases: [inference]
---
name: box-nms-modes
tags: [dense]
op: _contrib_box_nms
params:
  overlap_thresh: 0.6
inputs:
  data: [2, 4, 6]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
