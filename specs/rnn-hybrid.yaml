# apache/mxnet #8031: a hybridized recurrent block must agree with the imperative one.
# A block's inputs after the first are its states, and a cell that is given a sequence is unrolled.
name: rnn-hybrid-lstm-deferred-shape
tags: [graphs]
block: gluon.rnn.LSTM
params: {hidden_size: 10}
inputs: {data: [3, 2, 7]}
phases: [train, inference]
---
name: rnn-hybrid-rnn
tags: [graphs]
block: gluon.rnn.RNN
axes:
  activation: [relu, tanh]
  layers: [1, 2]
  bidirectional: [false, true]
  layout: [TNC, NTC]
params: {hidden_size: 4, num_layers: "${layers}", bidirectional: "${bidirectional}", layout: "${layout}", activation: "${activation}"}
inputs: {data: [3, 2, 5]}
grad_req: {data: [write], params: [write, add]}
---
name: rnn-hybrid-rnn-with-states
tags: [graphs]
block: gluon.rnn.RNN
axes:
  bidirectional: [false, true]
params: {hidden_size: 4, bidirectional: "${bidirectional}"}
inputs:
  data: [3, 2, 5]
  state: ${[2 if bidirectional else 1, 2, 4]}
grad_req: {data: [null, write], default: [write]}
phases: [train, predict, inference]
calls: 2
---
name: rnn-hybrid-rnn-cell
tags: [graphs]
block: gluon.rnn.RNNCell
axes:
  activation: [relu, tanh]
  unrolled: [false, true]
params: {hidden_size: 4, activation: "${activation}"}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
---
name: rnn-hybrid-rnn-cell-with-states
tags: [graphs]
block: gluon.rnn.RNNCell
axes:
  unrolled: [false, true]
params: {hidden_size: 4}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
  state: [2, 4]
grad_req: {data: [null, write], params: [write, add], default: [write]}
---
name: rnn-hybrid-lstm
tags: [graphs]
block: gluon.rnn.LSTM
axes:
  layers: [1, 2]
  bidirectional: [false, true]
  layout: [TNC, NTC]
params: {hidden_size: 4, num_layers: "${layers}", bidirectional: "${bidirectional}", layout: "${layout}"}
inputs: {data: [3, 2, 5]}
grad_req: {data: [write], params: [write, add]}
---
name: rnn-hybrid-lstm-with-states
tags: [graphs]
block: gluon.rnn.LSTM
axes:
  bidirectional: [false, true]
params: {hidden_size: 4, bidirectional: "${bidirectional}"}
inputs:
  data: [3, 2, 5]
  state: ${[2 if bidirectional else 1, 2, 4]}
  state_cell: ${[2 if bidirectional else 1, 2, 4]}
grad_req: {data: [null, write], default: [write]}
phases: [train, predict, inference]
calls: 2
---
name: rnn-hybrid-lstm-cell
tags: [graphs]
block: gluon.rnn.LSTMCell
axes:
  unrolled: [false, true]
params: {hidden_size: 4}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
---
name: rnn-hybrid-lstm-cell-with-states
tags: [graphs]
block: gluon.rnn.LSTMCell
axes:
  unrolled: [false, true]
params: {hidden_size: 4}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
  state: [2, 4]
  state_cell: [2, 4]
grad_req: {data: [null, write], params: [write, add], default: [write]}
---
name: rnn-hybrid-gru
tags: [graphs]
block: gluon.rnn.GRU
axes:
  layers: [1, 2]
  bidirectional: [false, true]
  layout: [TNC, NTC]
params: {hidden_size: 4, num_layers: "${layers}", bidirectional: "${bidirectional}", layout: "${layout}"}
inputs: {data: [3, 2, 5]}
grad_req: {data: [write], params: [write, add]}
---
name: rnn-hybrid-gru-with-states
tags: [graphs]
block: gluon.rnn.GRU
axes:
  bidirectional: [false, true]
params: {hidden_size: 4, bidirectional: "${bidirectional}"}
inputs:
  data: [3, 2, 5]
  state: ${[2 if bidirectional else 1, 2, 4]}
grad_req: {data: [null, write], default: [write]}
phases: [train, predict, inference]
calls: 2
---
name: rnn-hybrid-gru-cell
tags: [graphs]
block: gluon.rnn.GRUCell
axes:
  unrolled: [false, true]
params: {hidden_size: 4}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
---
name: rnn-hybrid-gru-cell-with-states
tags: [graphs]
block: gluon.rnn.GRUCell
axes:
  unrolled: [false, true]
params: {hidden_size: 4}
inputs:
  data: ${[2, 3, 5] if unrolled else [2, 5]}
  state: [2, 4]
grad_req: {data: [null, write], params: [write, add], default: [write]}
