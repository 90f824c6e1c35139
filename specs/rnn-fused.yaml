# apache/mxnet #12099: the fused operator against its cells, unrolled, and against the reference.
name: rnn-fused
tags: [dense]
op: RNN
axes:
  cell: [rnn_relu, rnn_tanh, lstm, gru]
  bidirectional: [false, true]
params: {mode: "${cell}", bidirectional: "${bidirectional}", num_layers: 2, state_size: 4}
inputs: {data: [3, 2, 5]}
against: unrolled
---
# The size at which upstream's test was loosened. Each case is costly, so there are few requests.
name: rnn-fused-large
tags: [dense]
op: RNN
axes:
  cell: [rnn_relu, rnn_tanh, lstm, gru]
  bidirectional: [false, true]
params: {mode: "${cell}", bidirectional: "${bidirectional}", num_layers: 2, state_size: 200}
inputs: {data: [5, 20, 200]}
grad_req: [write]
against: unrolled
