name: sequence-last
tags: [dense]
op: SequenceLast
axes:
  steps: [1, 2, 5]
  batch: [1, 3]
  rank: [2, 3, 4]
  use_sequence_length: [false, true]
  axis: [0, 1]
params:
  use_sequence_length: ${use_sequence_length}
  axis: ${axis}
inputs:
  data: ${([batch, steps] if axis else [steps, batch]) + [3, 2][:rank - 2]}
---
name: sequence-last-modes
tags: [dense]
op: SequenceLast
params:
  use_sequence_length: true
inputs:
  data: [4, 2, 3]
  sequence_length: [2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: sequence-mask
tags: [dense]
op: SequenceMask
axes:
  steps: [1, 2, 5]
  batch: [1, 3]
  rank: [2, 3, 4]
  use_sequence_length: [false, true]
  axis: [0, 1]
  value: [0, -2.5]
params:
  use_sequence_length: ${use_sequence_length}
  axis: ${axis}
  value: ${value}
inputs:
  data: ${([batch, steps] if axis else [steps, batch]) + [3, 2][:rank - 2]}
---
name: sequence-mask-modes
tags: [dense]
op: SequenceMask
params:
  use_sequence_length: true
inputs:
  data: [4, 2, 3]
  sequence_length: [2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: sequence-reverse
tags: [dense]
op: SequenceReverse
axes:
  steps: [1, 2, 5]
  batch: [1, 3]
  rank: [2, 3, 4]
  use_sequence_length: [false, true]
params:
  use_sequence_length: ${use_sequence_length}
inputs:
  data: ${[steps, batch] + [3, 2][:rank - 2]}
---
name: sequence-reverse-modes
tags: [dense]
op: SequenceReverse
params:
  use_sequence_length: true
inputs:
  data: [4, 2, 3]
  sequence_length: [2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: ctc-loss
tags: [dense]
op: CTCLoss
axes:
  steps: [3, 6]
  batch: [1, 3]
  alphabet: [3, 6]
  labels: [1, 3]
  blank_label: [first, last]
  use_data_lengths: [false, true]
  use_label_lengths: [false, true]
params:
  blank_label: ${blank_label}
  use_data_lengths: ${use_data_lengths}
  use_label_lengths: ${use_label_lengths}
inputs:
  data: ${[steps, batch, alphabet]}
  label: ${[batch, labels]}
---
name: ctc-loss-dtypes
tags: [dense]
op: CTCLoss
inputs:
  data: [5, 2, 4]
  label: [2, 2]
phases: [inference]
dtypes: [float16, float32, float64]
---
name: ctc-loss-modes
tags: [dense]
op: CTCLoss
inputs:
  data: [5, 2, 4]
  label: [2, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
calls: 2
