# Blocks and graphs that are exported, and imported again as a SymbolBlock.
name: exported-graph
tags: [deployed]
axes: {axis: [1, -1], eps: [0.001, 0.25]}
graph:
  - {name: dense, op: FullyConnected, inputs: [x], params: {num_hidden: 5, flatten: false}}
  - {name: norm, op: BatchNorm, inputs: [dense], params: {axis: "${axis}", eps: "${eps}", fix_gamma: false}}
  - {name: out, op: softmax, inputs: [norm]}
inputs: {x: [2, 3, 4]}
modes: [exported]
dtypes: [float32, float64]
---
name: exported-convolution
tags: [deployed]
axes: {strides: [1, 2], use_bias: [true, false]}
block: gluon.nn.Conv2D
params: {channels: 4, kernel_size: 3, strides: "${strides}", use_bias: "${use_bias}", activation: relu}
inputs: {x: [2, 3, 7, 7]}
modes: [exported]
---
name: exported-gru
tags: [deployed]
axes: {layers: [1, 2]}
block: gluon.rnn.GRU
params: {hidden_size: 4, num_layers: "${layers}"}
inputs: {x: [3, 2, 5], state: ["${layers}", 2, 4]}
modes: [exported]
