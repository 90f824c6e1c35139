name: softmax-output
tags: [dense]
op: SoftmaxOutput
axes:
  classes_along: [row, last, second]
  classes: [3, 17]
  normalization: ["null", batch, valid]
  use_ignore: [false, true]
  smooth_alpha: [0, 0.25]
params:
  preserve_shape: ${classes_along == 'last'}
  multi_output: ${classes_along == 'second'}
  normalization: ${normalization}
  use_ignore: ${use_ignore}
  smooth_alpha: ${smooth_alpha}
  grad_scale: 0.5
  ignore_label: ${1 if use_ignore else -1}
inputs:
  data: ${[6, classes] if classes_along == 'row' else [3, 2, classes] if classes_along == 'last' else [4, classes, 2, 2]}
---
# A label with the shape of the data holds probabilities.
name: softmax-output-probabilities
tags: [dense]
op: SoftmaxOutput
axes:
  rank: [2, 3, 4]
  multi_output: [false, true]
  preserve_shape: [false, true]
  normalization: ["null", batch, valid]
params:
  multi_output: ${multi_output}
  preserve_shape: ${preserve_shape}
  normalization: ${normalization}
  grad_scale: 2
inputs:
  data: ${[2, 3, 4, 2][:rank]}
  label: ${[2, 3, 4, 2][:rank]}
---
name: softmax-output-head-gradient
tags: [dense]
op: SoftmaxOutput
axes:
  multi_output: [false, true]
  out_grad: [false, true]
params:
  multi_output: ${multi_output}
  out_grad: ${out_grad}
inputs:
  data: [3, 4]
---
# Without use_ignore every label counts, `ignore_label` too.
name: softmax-output-valid
tags: [dense]
op: SoftmaxOutput
axes:
  use_ignore: [false, true]
params:
  normalization: valid
  ignore_label: 1
  use_ignore: ${use_ignore}
inputs:
  data: [4, 3]
  label: {values: [0, 1, 2, 1]}
---
name: softmax-output-modes
tags: [dense]
op: SoftmaxOutput
inputs:
  data: [3, 4]
  label: {shape: [3], range: [0, 3], integers: true}
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: linear-regression-output
tags: [dense]
op: LinearRegressionOutput
axes:
  batch: [1, 4]
  outputs: [1, 3, 17]
  rank: [1, 2, 3]
  flat_label: [false, true]
  grad_scale: [1, 0.5, -2]
where: (rank > 1 or outputs == 1) and (rank == 3 or not flat_label)
params:
  grad_scale: ${grad_scale}
inputs:
  data: ${[batch, outputs, 2][:rank]}
  label: ${[batch, outputs * 2] if flat_label else [batch, outputs, 2][:rank]}
---
name: linear-regression-output-modes
tags: [dense]
op: LinearRegressionOutput
inputs:
  data: [2, 3]
  label: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: logistic-regression-output
tags: [dense]
op: LogisticRegressionOutput
axes:
  batch: [1, 4]
  outputs: [1, 3, 17]
  rank: [1, 2, 3]
  flat_label: [false, true]
  grad_scale: [1, 0.5, -2]
where: (rank > 1 or outputs == 1) and (rank == 3 or not flat_label)
params:
  grad_scale: ${grad_scale}
inputs:
  data: ${[batch, outputs, 2][:rank]}
  label: ${[batch, outputs * 2] if flat_label else [batch, outputs, 2][:rank]}
---
name: logistic-regression-output-modes
tags: [dense]
op: LogisticRegressionOutput
inputs:
  data: [2, 3]
  label: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: mae-regression-output
tags: [dense]
op: MAERegressionOutput
axes:
  batch: [1, 4]
  outputs: [1, 3, 17]
  rank: [1, 2, 3]
  flat_label: [false, true]
  grad_scale: [1, 0.5, -2]
where: (rank > 1 or outputs == 1) and (rank == 3 or not flat_label)
params:
  grad_scale: ${grad_scale}
inputs:
  data: ${[batch, outputs, 2][:rank]}
  label: ${[batch, outputs * 2] if flat_label else [batch, outputs, 2][:rank]}
---
name: mae-regression-output-modes
tags: [dense]
op: MAERegressionOutput
inputs:
  data: [2, 3]
  label: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: svm-output
tags: [dense]
op: SVMOutput
axes:
  batch: [2, 5]
  classes: [3, 9]
  rank: [2, 3]
  use_linear: [false, true]
  margin: [1, 1.5]
  regularization_coefficient: [1, 0.25]
params:
  use_linear: ${use_linear}
  margin: ${margin}
  regularization_coefficient: ${regularization_coefficient}
inputs:
  data: ${[batch] * (rank - 1) + [classes]}
---
name: svm-output-modes
tags: [dense]
op: SVMOutput
inputs:
  data: [3, 4]
  label: {shape: [3], range: [0, 3], integers: true}
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: make-loss-layer
tags: [dense]
op: MakeLoss
axes:
  rank: [1, 2, 3]
  batch: [1, 4]
  normalization: ["null", batch, valid]
  grad_scale: [1, 0.5]
  valid_thresh: [0, 0.25, 2]
params:
  normalization: ${normalization}
  grad_scale: ${grad_scale}
  valid_thresh: ${valid_thresh}
inputs:
  data: ${[batch, 3, 2][:rank]}
---
name: make-loss-layer-modes
tags: [dense]
op: MakeLoss
params:
  normalization: valid
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: make-loss
tags: [dense]
op: make_loss
axes:
  rank: [1, 2, 4]
  batch: [1, 3]
  width: [1, 5, 16]
inputs:
  data: ${[batch] * (rank - 1) + [width]}
---
name: make-loss-modes
tags: [dense]
op: make_loss
inputs:
  data: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: softmax-cross-entropy
tags: [dense]
op: softmax_cross_entropy
axes:
  batch: [1, 4, 9]
  classes: [2, 5, 17]
  spread: [1, 4]
  centre: [0, 100]
inputs:
  data: {shape: "${[batch, classes]}", range: "${[centre - spread, centre + spread]}"}
---
name: softmax-cross-entropy-unlikely-label
tags: [dense]
op: softmax_cross_entropy
inputs:
  data: {values: [[0, 30], [1, 0]]}
  label: {values: [0, 1]}
dtypes: [float16, float32, float64]
---
name: softmax-cross-entropy-modes
tags: [dense]
op: softmax_cross_entropy
inputs:
  data: [3, 4]
  label: {shape: [3], range: [0, 3], integers: true}
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: kl-sparse-regularizer
tags: [dense]
op: IdentityAttachKLSparseReg
axes:
  batch: [1, 4]
  units: [1, 5]
  sparseness_target: [0.1, 0.5]
  penalty: [0.001, 0.5]
  momentum: [0, 0.9]
params:
  sparseness_target: ${sparseness_target}
  penalty: ${penalty}
  momentum: ${momentum}
inputs:
  data: ${[batch, units]}
---
# `mx.nd` has no way to pass its moving average, so there is no imperative mode.
name: kl-sparse-regularizer-modes
tags: [dense]
op: IdentityAttachKLSparseReg
params:
  penalty: 0.5
inputs:
  data: [3, 4]
modes: [hybrid, static_shape]
phases: [predict, inference]
calls: 2
