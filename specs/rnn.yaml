name: rnn
tags: [dense]
op: RNN
axes:
  cell: [rnn_relu, rnn_tanh, lstm, gru]
  layers: [1, 2, 3]
  bidirectional: [false, true]
  state_outputs: [false, true]
  steps_and_batch: [[1, 2], [3, 1], [2, 3]]
  features: [4, 9]             # at and above the size of the state
params:
  mode: ${cell}
  num_layers: ${layers}
  bidirectional: ${bidirectional}
  state_outputs: ${state_outputs}
  state_size: 4
inputs:
  data: ${steps_and_batch + [features]}
grad_req: [write]
phases: [train, inference]
---
# With two axes, a covering array of pairs has every cell at every depth.
name: rnn-depth
tags: [dense, smoke]
op: RNN
axes:
  cell: [rnn_tanh, lstm, gru]
  stack: [[2, false], [2, true], [3, false], [3, true]]
params: {mode: "${cell}", num_layers: "${stack[0]}", bidirectional: "${stack[1]}", state_size: 3}
inputs: {data: [4, 2, 5]}
grad_req: [write]
---
name: rnn-frozen-inputs
tags: [dense]
op: RNN
axes:
  cell: [rnn_relu, rnn_tanh, lstm, gru]
  layers: [1, 2]
  bidirectional: [false, true]
  state_size: [1, 16]
params:
  mode: ${cell}
  num_layers: ${layers}
  bidirectional: ${bidirectional}
  state_size: ${state_size}
  state_outputs: true
inputs: {data: [2, 2, 3]}
grad_req: [null, write]
modes: [executor, imperative]
---
name: rnn-modes
tags: [dense]
op: RNN
axes:
  cell: [rnn_relu, rnn_tanh, lstm, gru]
  bidirectional: [false, true]
params: {mode: "${cell}", bidirectional: "${bidirectional}", num_layers: 1, state_size: 3, state_outputs: true}
inputs: {data: [3, 2, 2]}
grad_req: [write]
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float32, float64]
calls: 2
---
# The CPU has no backward for a projection.
name: rnn-projection
tags: [dense]
op: RNN
axes:
  layers: [1, 2]
  bidirectional: [false, true]
  state_outputs: [false, true]
params:
  mode: lstm
  num_layers: ${layers}
  bidirectional: ${bidirectional}
  state_outputs: ${state_outputs}
  projection_size: 2
  state_size: 5
inputs: {data: [3, 2, 3]}
modes: [executor, imperative]
phases: [inference]
---
# Dropout between the layers must be off outside training. In training its mask is hidden, so there is no reference.
name: rnn-dropout
tags: [dense]
op: RNN
axes:
  cell: [rnn_tanh, lstm, gru]
params: {mode: "${cell}", num_layers: 2, state_size: 4, p: 0.5}
inputs: {data: [3, 2, 3]}
grad_req: [write]
modes: [executor, imperative]
phases: [train, predict, inference]
---
# A backend without a kernel for an option must refuse it, not ignore it.
name: rnn-options
tags: [dense]
op: RNN
axes:
  option: [none, lengths, clip]
params:
  mode: lstm
  num_layers: 1
  state_size: 4
  use_sequence_length: ${option == 'lengths'}
  lstm_state_clip_min: ${-0.1 if option == 'clip' else None}
  lstm_state_clip_max: ${0.1 if option == 'clip' else None}
inputs: {data: [4, 12, 2]}
modes: [executor, imperative]
phases: [inference]
---
name: rnn-cudnn-options
tags: [dense]
op: RNN
axes:
  bidirectional: [false, true]
  layers: [1, 2]
  lengths: [false, true]
  clip: [0.5, 100]
params:
  mode: lstm
  num_layers: ${layers}
  bidirectional: ${bidirectional}
  state_size: 4
  state_outputs: true
  use_sequence_length: ${lengths}
  lstm_state_clip_min: ${-clip}
  lstm_state_clip_max: ${clip}
inputs: {data: [4, 3, 2]}
grad_req: [write]
phases: [train, inference]
backends: [gpu]
