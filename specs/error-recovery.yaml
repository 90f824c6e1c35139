# apache/mxnet #13043: an error inside a hybridized call must leave the engine as it found it.
name: error-recovery
tags: [graphs]
block: gluon.nn.Dense
params: {units: 4}
inputs: {data: [2, 3]}
grad_req: [write]
phases: [train, predict]
check: recovery
---
name: error-recovery-lstm
tags: [graphs]
block: gluon.rnn.LSTM
params: {hidden_size: 10}
inputs: {data: [3, 2, 7]}
grad_req: [write]
check: recovery
---
name: error-recovery-convolution
tags: [graphs]
block: gluon.nn.Conv2D
params: {channels: 4, kernel_size: 3}
inputs: {data: [1, 2, 5, 5]}
grad_req: [write]
check: recovery
