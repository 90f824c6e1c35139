# Operators that have no gradient. Those that give whole numbers or truth values have to be exact.

name: comparison-of-few-values
tags: [forward-only]
op: {with: [binary, no_gradient], without: [numpy]}
# Few values, so that many are equal or zero.
inputs:
  lhs: {shape: [4, 5], range: [-1, 1], integers: true}
  rhs: {shape: "${[4, 1] if op[0] == 'b' else [4, 5]}", range: [-1, 1], integers: true}
modes: [executor, imperative]
phases: [inference]
dtypes: [float16, float32, int32]
---
name: comparison-with-edge-values
tags: [forward-only]
op: {with: [scalar, no_gradient]}
axes: {scalar: [0, 0.1, -2]}
params: {scalar: "${scalar}"}
inputs: {data: {values: [-2, -0.1, 0, 0.1, 3, .nan]}}
modes: [executor, imperative]
phases: [inference]
dtypes: [float32, float64]
---
name: forward-only
tags: [forward-only, smoke]
op: ${use[0]}
axes:
  use:
    - [all_finite, {data: [3, 4]}, {}]
    - [all_finite, {data: {values: [1, .nan]}}, {}]
    - [multi_all_finite, {a: [3], b: {values: [1, -.inf]}}, {num_arrays: 2}]
    - [multi_all_finite, {a: [3], b: [2, 2]}, {num_arrays: 2}]
    - [multi_sum_sq, {a: [3], b: [40, 20]}, {num_arrays: 2}]
    - [_contrib_allclose, {a: [3, 4]}, {}]
    - [_contrib_allclose, {a: [3, 4]}, {atol: 3}]
    - [_histogram, {data: [4, 9]}, {bin_cnt: 4, range: [-0.5, 1]}]
    - [_histogram, {data: [4, 9], bins: [5]}, {}]
    - [argmax, {data: [3, 3, 3]}, {axis: -2}]
    - [argmin, {data: {values: [[1, 0, 0], [2, 2, 2]]}}, {axis: 1, keepdims: true}]
    - [argmax_channel, {data: [3, 4]}, {}]
    - [argsort, {data: {values: [[1, 0, 1], [0, 0, 1]]}}, {is_ascend: false}]
    - [topk, {data: {values: [[1, 2, 2, 2], [0, 0, 1, 0]]}}, {k: 2, ret_typ: both}]
    - [topk, {data: {values: [[1, 2, 2, 2], [0, 0, 1, 0]]}}, {k: 2, ret_typ: mask}]
    - [batch_take, {a: [3, 3]}, {}]
    - [one_hot, {indices: {values: [[0, 3], [-1, 4]]}}, {depth: 4, on_value: 2, off_value: -1}]
    - [khatri_rao, {a: [2, 3], b: [3, 3], c: [1, 3]}, {}]
    - [logical_not, {data: {values: [0, -1, 0.5, .nan]}}, {}]
    - [ones_like, {data: [2, 3]}, {}]
    - [zeros_like, {data: [2, 3]}, {}]
    - [shape_array, {data: [2, 1, 3]}, {}]
    - [size_array, {data: [2, 1, 3]}, {}]
    - [_contrib_arange_like, {data: [2, 3]}, {start: 1, step: -0.5, repeat: 2}]
    - [_contrib_arange_like, {data: [2, 3]}, {axis: -1}]
    - [_contrib_index_array, {data: [2, 2, 3]}, {}]
    - [_contrib_index_array, {data: [2, 2, 3]}, {axes: [-1, 0]}]
    - [_ravel_multi_index, {data: [3, 5]}, {shape: [3, 4, 5]}]
    - [_unravel_index, {data: [5]}, {shape: [-1, 4, 5]}]
    - [_unravel_index, {data: [2, 5]}, {shape: [3, 4, 5]}]
    - [_slice_assign, {lhs: [4, 4], rhs: [2, 2]}, {begin: [1, -1], end: [3, 0], step: [1, -2]}]
    - [_slice_assign_scalar, {data: [4, 4]}, {begin: [1, -3], end: [3, 3], scalar: 7}]
    - [_cvcopyMakeBorder, {src: [3, 4, 3]}, {top: 1, bot: 2, left: 0, right: 1, values: [1, 2, 3]}]
    - [_cvcopyMakeBorder, {src: [3, 4, 3]}, {top: 1, bot: 2, left: 2, right: 1, type: 4}]
    - [_cvimresize, {src: [4, 6, 3]}, {w: 9, h: 3}]
    - [_image_resize, {data: [4, 6, 3]}, {size: [9, 7]}]
    - [_image_resize, {data: [2, 4, 6, 3]}, {size: [2], keep_ratio: true, interp: 0}]
inputs: ${use[1]}
params: ${use[2]}
modes: [executor, imperative]
phases: [inference]
dtypes: [float32, float64]
---
name: finite-float64
tags: [forward-only, edges]
op: all_finite
inputs: {data: {values: [1, 1e300]}}
modes: [imperative]
phases: [inference]
dtypes: [float64]
---
name: written-over
tags: [forward-only, in-place]
op: ${use[0]}
axes:
  use:
    - [_scatter_set_nd, {lhs: [3, 4], rhs: [3], indices: [2, 3]}, lhs, {shape: [3, 4]}]
    - [fill_element_0index, {lhs: [3, 4]}, lhs, {}]
    - [_onehot_encode, {lhs: [3], rhs: [3, 4]}, rhs, {}]
    - [multi_lars, {lrs: [5]}, lrs, {eta: 0.1, eps: 0.01, rescale_grad: 1.5}]
inputs: ${use[1]}
out: ${use[2]}
params: ${use[3]}
phases: [inference]
---
name: new-arrays
tags: [forward-only]
op: ${use[0]}
axes:
  use:
    - [_zeros, {shape: [2, 3], dtype: float32}]
    - [_ones, {shape: [2, 3], dtype: int8}]
    - [_full, {shape: [2, 3], value: -1.5, dtype: float32}]
    - [_eye, {N: 3, M: 4, k: -1, dtype: float32}]
    - [_eye, {N: 3, k: 4, dtype: float32}]
    - [_arange, {start: 2, stop: -1, step: -0.5, repeat: 2, dtype: float32}]
    - [_linspace, {start: -1, stop: 2, num: 7, dtype: float32}]
    - [_linspace, {start: 0, stop: 1, num: 4, endpoint: false, dtype: float32}]
params: ${use[1]}
modes: [executor, imperative]
phases: [inference]
---
name: detection
tags: [forward-only]
op: ${'_contrib_' + use[0]}
axes:
  use:
    - [box_iou, {lhs: [2, 3, 4], rhs: [4, 4]}, {}]
    - [box_iou, {lhs: [3, 4], rhs: [4, 4]}, {format: center}]
    - [box_encode, {anchors: [2, 6, 4], refs: [2, 3, 4]}, {}]
    - [box_decode, {data: [2, 4, 4]}, {std0: 0.1, std2: 2, clip: 0.5}]
    - [box_decode, {data: [2, 4, 4]}, {format: corner}]
    - [bipartite_matching, {data: [2, 4, 5]}, {threshold: 0.3}]
    - [bipartite_matching, {data: [4, 4]}, {threshold: 0.9, is_ascend: true, topk: 2}]
    - [MultiBoxPrior, {data: [1, 1, 2, 3]}, {sizes: [0.75, 0.25], ratios: [1, 2, 0.5], clip: true}]
    - [MultiBoxPrior, {data: [2, 1, 3, 3]}, {steps: [0.25, 0.3], offsets: [0, 1]}]
    - [MultiBoxTarget, {anchor: [1, 12, 4], label: [2, 3, 5], cls_pred: [2, 3, 12]}, {}]
    - - MultiBoxTarget
      - {anchor: [1, 30, 4], label: [2, 2, 5], cls_pred: [2, 3, 30]}
      - {overlap_threshold: 0.7, negative_mining_ratio: 2, negative_mining_thresh: 0.6}
    - [MultiBoxDetection, {cls_prob: [2, 3, 9]}, {threshold: 0.4, nms_threshold: 0.3}]
    - [MultiBoxDetection, {cls_prob: [2, 3, 9]}, {force_suppress: true, nms_topk: 5, clip: false}]
    - [Proposal, {cls_prob: [1, 12, 4, 5]}, {scales: [1, 2], rpn_min_size: 1, rpn_post_nms_top_n: 10, output_score: true}]
    - [MultiProposal, {cls_prob: [2, 6, 3, 3]}, {scales: [2], rpn_min_size: 1, rpn_pre_nms_top_n: 12, rpn_post_nms_top_n: 16}]
    - [RROIAlign, {data: [2, 2, 9, 9], rois: [3, 6]}, {pooled_size: [2, 3], spatial_scale: 0.5, sampling_ratio: 2}]
inputs: ${use[1]}
params: ${use[2]}
modes: [executor, imperative]
phases: [inference]
---
name: int8-operators
tags: [forward-only, integers]
op: ${'_contrib_' + use[0]}
axes:
  use:
    - [quantize, {data: [3, 4]}, {out_type: int8}]
    - [quantize, {data: {shape: [3, 4], range: [0, 1]}, min_range: {values: [0]}}, {}]
    - [quantize_v2, {data: [3, 4]}, {}]
    - [quantize_v2, {data: {shape: [3, 4], range: [0, 1]}}, {out_type: auto, min_calib_range: 0, max_calib_range: 2}]
    - [quantize_asym, {data: [2, 3, 4]}, {min_calib_range: -1, max_calib_range: 2}]
    - [dequantize, {data: [3, 4]}, {}]
    - [dequantize, {data: {shape: [3, 4], range: [0, 255], dtype: uint8}, min_range: {values: [0]}}, {}]
    - [requantize, {data: [3, 4]}, {}]
    - [requantize, {data: [3, 4]}, {min_calib_range: -0.5, max_calib_range: 1}]
    - [quantized_act, {data: [2, 3, 2, 2]}, {act_type: relu}]
    - [quantized_flatten, {data: [2, 3, 2]}, {}]
    - [quantized_pooling, {data: [2, 3, 4, 4]}, {kernel: [2, 2], stride: [2, 2]}]
    - [quantized_pooling, {data: [2, 3, 4, 4]}, {kernel: [3, 3], pool_type: avg}]
    - [quantized_embedding, {data: [2, 3]}, {input_dim: 5, output_dim: 2}]
    - [quantized_conv, {data: {shape: [2, 4, 5, 5], range: [0, 99], dtype: uint8}, min_data: {values: [0]}}, {kernel: [3, 3], num_filter: 4, no_bias: true}]
    - [quantized_fully_connected, {data: [2, 8]}, {num_hidden: 4, no_bias: true}]
    - [quantized_concat, {a: [2, 3, 2, 2], b: [2, 1, 2, 2]}, {num_args: 2}]
inputs: ${use[1]}
params: ${use[2]}
modes: [executor, imperative]
phases: [inference]
---
# Only a score beyond the threshold is documented to be ignored.
name: matching-at-the-threshold
tags: [edges]
op: _contrib_bipartite_matching
params: {threshold: 0.5}
inputs: {data: {values: [[0.75, 0.125], [0.25, 0.5]]}}
modes: [imperative]
phases: [inference]
