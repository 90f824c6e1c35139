# Gluon's recurrent layers and cells against their documentation. rnn-hybrid.yaml has the requests and the static modes.
name: gluon-recurrent-layers
tags: [gluon]
block: gluon.rnn.${layer}
axes:
  layer: [RNN, LSTM, GRU]
  options:
    - {}
    - {layout: NTC, num_layers: 2, bidirectional: true, input_size: 5}
    - {i2h_weight_initializer: ones, h2h_weight_initializer: zeros, i2h_bias_initializer: ones}
    - {i2h_weight_initializer: zeros, h2h_bias_initializer: ones, dropout: 0.5}
params: "${{'hidden_size': 3, **options}}"
inputs: {data: [4, 2, 5]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-recurrent-layer-activation
tags: [gluon]
block: gluon.rnn.RNN
params: {hidden_size: 3, activation: tanh}
inputs: {data: [4, 2, 5]}
grad_req: [write]
modes: [imperative]
---
name: gluon-recurrent-layers-with-states
tags: [gluon]
block: gluon.rnn.${layer}
axes:
  layer: [RNN, LSTM, GRU]
params: {hidden_size: 3, num_layers: 2, bidirectional: true, layout: NTC}
inputs: "${{'data': [2, 3, 5], 'state': [4, 2, 3], **({'state_cell': [4, 2, 3]} if layer == 'LSTM' else {})}}"
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-recurrent-layers-dropout
tags: [gluon]
block: gluon.rnn.${layer}
axes:
  layer: [RNN, LSTM, GRU]
params: {hidden_size: 8, num_layers: 2, dropout: 0.5}
inputs: {data: [2, 4, 2]}
grad_req: [null]
modes: [imperative]
# MKLDNN's operator has no dropout, which rnn.yaml shows.
backends: [native, gpu]
---
name: gluon-recurrent-layers-dtype
tags: [gluon]
block: gluon.rnn.${layer}
axes:
  layer: [RNN, LSTM, GRU]
params: {hidden_size: 3, dtype: float64}
inputs: {data: {shape: [3, 2, 4], dtype: float64}}
modes: [imperative, executor]
phases: [inference]
---
name: gluon-recurrent-layers-cast
tags: [gluon]
block: gluon.rnn.LSTM
params: {hidden_size: 3}
inputs: {data: [3, 2, 4]}
modes: [imperative, hybrid]
phases: [inference]
dtypes: [float64]
---
name: gluon-lstm-projection
tags: [gluon]
block: gluon.rnn.LSTM
axes:
  options:
    - {}
    - {num_layers: 2, bidirectional: true, h2r_weight_initializer: ones, i2h_weight_initializer: zeros, i2h_bias_initializer: ones}
    - {h2h_weight_initializer: ones, h2h_bias_initializer: ones}
params: "${{'hidden_size': 4, 'projection_size': 3, **options}}"
inputs: {data: [3, 2, 5]}
modes: [imperative, hybrid]
phases: [inference]
---
# Only cuDNN clips the state, or takes the lengths of the sequences.
name: gluon-lstm-of-cudnn
tags: [gluon]
block: gluon.rnn.LSTM
axes:
  options: [{state_clip_min: -0.2, state_clip_max: 0.3, state_clip_nan: true}, {use_sequence_length: true}]
params: "${{'hidden_size': 4, **options}}"
inputs: "${{'data': [3, 2, 5], **({'sequence_length': {'shape': [2], 'dtype': 'int32'}} if 'use_sequence_length' in options else {})}}"
grad_req: [write]
modes: [imperative]
backends: [gpu]
---
name: gluon-recurrent-layers-with-lengths
tags: [gluon]
block: gluon.rnn.${layer}
axes:
  layer: [RNN, GRU]
params: {hidden_size: 4, use_sequence_length: true}
inputs: {data: [3, 2, 5], sequence_length: {shape: [2], dtype: int32}}
modes: [imperative]
phases: [inference]
---
name: gluon-cells
tags: [gluon]
block: gluon.${cell}
axes:
  cell: [rnn.RNNCell, rnn.LSTMCell, rnn.GRUCell, contrib.rnn.LSTMPCell, rnn.LSTMPCell]
  options:
    - {}
    - {input_size: 5, i2h_weight_initializer: ones, h2h_weight_initializer: zeros, i2h_bias_initializer: ones}
    - {i2h_weight_initializer: zeros, h2h_bias_initializer: ones}
params: "${{'hidden_size': 3, **options, **({'projection_size': 2} if 'LSTMP' in cell else {})}}"
inputs: {data: [2, 3, 5]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-cell-activations
tags: [gluon, smoke]
block: gluon.rnn.${use['cell']}
axes:
  use:
    - {cell: RNNCell, params: {activation: relu}}
    - {cell: RNNCell, params: {activation: sigmoid}}
    - {cell: RNNCell, params: {activation: softsign}}
    - {cell: RNNCell, params: {activation: softrelu}}
    - {cell: RNNCell, params: {activation: {block: gluon.nn.LeakyReLU, params: {alpha: 0.1}}}}
    - {cell: LSTMCell, params: {activation: softsign, recurrent_activation: tanh}}
    - {cell: GRUCell, params: {activation: softsign, recurrent_activation: tanh}}
params: "${{'hidden_size': 4, **use['params']}}"
inputs: {data: [3, 5]}
grad_req: [write]
modes: [imperative]
---
name: gluon-projected-cell-with-states
tags: [gluon]
block: gluon.${module}.LSTMPCell
axes:
  module: [contrib.rnn, rnn]
params: {hidden_size: 4, projection_size: 3, h2r_weight_initializer: ones}
inputs: {data: [2, 5], state: [2, 3], state_cell: [2, 4]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-convolutional-cells
tags: [gluon]
block: gluon.${module}.Conv${rank}D${kind}Cell
axes:
  module: [contrib.rnn, rnn]
  rank: [1, 2, 3]
  kind: [RNN, LSTM, GRU]
  options:
    - {}
    - {i2h_pad: 1, i2h_dilate: 2, h2h_dilate: 2, activation: softsign, i2h_weight_initializer: ones,
       h2h_weight_initializer: zeros, i2h_bias_initializer: ones, h2h_bias_initializer: ones}
params: "${{'input_shape': [2] + [4, 3, 3][:rank], 'hidden_channels': 3, 'i2h_kernel': 2, 'h2h_kernel': 3, **options}}"
inputs: {data: "${[1, 2, 2] + [4, 3, 3][:rank]}"}
grad_req: [write]
modes: [imperative]
---
name: gluon-convolutional-cells-by-axis
tags: [gluon]
block: gluon.${module}.Conv2D${kind}Cell
axes:
  module: [contrib.rnn, rnn]
  kind: [RNN, LSTM, GRU]
params: {input_shape: [2, 5, 4], hidden_channels: 2, i2h_kernel: [3, 2], h2h_kernel: [1, 3], i2h_pad: [1, 0], i2h_dilate: [2, 1], h2h_dilate: [1, 2]}
inputs: "${{'data': [2, 2, 5, 4], 'state': [2, 2, 3, 3], **({'state_cell': [2, 2, 3, 3]} if kind == 'LSTM' else {})}}"
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-convolutional-cells-channels-last
tags: [gluon]
block: gluon.${module}.Conv2D${kind}Cell
axes:
  module: [contrib.rnn, rnn]
  kind: [RNN, LSTM, GRU]
params: {input_shape: [5, 4, 2], hidden_channels: 3, i2h_kernel: 2, h2h_kernel: 3, conv_layout: NHWC}
inputs: {data: [2, 2, 5, 4, 2]}
grad_req: [write]
modes: [imperative]
backends: [gpu]
