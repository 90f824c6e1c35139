# Graphs that MKLDNN fuses. A plain executor fuses too, when it is bound for inference.
name: fused-convolution
tags: [deployed, smoke]
axes: {channels: [3, 16], groups: [1, 2], no_bias: [true, false], fix_gamma: [true, false], act: [relu, tanh, softrelu]}
where: channels % groups == 0
graph:
  - {name: conv, op: Convolution, inputs: [x], params: {kernel: [3, 3], num_filter: 16, num_group: "${groups}", no_bias: "${no_bias}"}}
  - {name: norm, op: BatchNorm, inputs: [conv], params: {fix_gamma: "${fix_gamma}"}}
  - {name: out, op: Activation, inputs: [norm], params: {act_type: "${act}"}}
inputs: {x: [2, "${channels}", 6, 6]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
---
name: fused-norm-axis
tags: [deployed]
axes: {axis: [1, 2, 3]}
graph:
  - {name: conv, op: Convolution, inputs: [x], params: {kernel: [1, 1], num_filter: 5}}
  - {name: out, op: BatchNorm, inputs: [conv], params: {axis: "${axis}", fix_gamma: false}}
inputs: {x: [2, 3, 5, 5]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
---
name: fused-residual
tags: [deployed]
axes: {shortcut: [x, act, first], channels: [4, 16]}
graph:
  - {name: first, op: Convolution, inputs: [x], params: {kernel: [3, 3], pad: [1, 1], num_filter: "${channels}"}}
  - {name: act, op: Activation, inputs: [first], params: {act_type: relu}}
  - {name: second, op: Convolution, inputs: [act], params: {kernel: [3, 3], pad: [1, 1], num_filter: "${channels}"}}
  - {name: out, op: elemwise_add, inputs: [second, "${shortcut}"]}
inputs: {x: [2, "${channels}", 5, 5]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
---
name: fused-features
tags: [deployed]
axes: {outputs: [[out], [conv, out]]}
graph:
  - {name: conv, op: Convolution, inputs: [x], params: {kernel: [3, 3], num_filter: 8}}
  - {name: out, op: Activation, inputs: [conv], params: {act_type: relu}}
outputs: ${outputs}
inputs: {x: [1, 3, 6, 6]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
---
name: fused-sum
tags: [deployed]
axes: {other: [x, conv]}
graph:
  - {name: conv, op: Convolution, inputs: [x], params: {kernel: [1, 1], num_filter: 8}}
  - {name: out, op: elemwise_add, inputs: [conv, "${other}"]}
inputs: {x: [2, 8, 3, 3]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
---
name: fused-gate
tags: [deployed]
axes: {act: [relu, sigmoid], value: [dense, squashed]}
graph:
  - {name: dense, op: FullyConnected, inputs: [x], params: {num_hidden: 6}}
  - {name: gate, op: Activation, inputs: [dense], params: {act_type: "${act}"}}
  - {name: squashed, op: Activation, inputs: [dense], params: {act_type: tanh}}
  - {name: out, op: elemwise_mul, inputs: [gate, "${value}"]}
inputs: {x: [4, 10]}
modes: [fused]
backends: [mkldnn]
---
name: fused-attention
tags: [deployed]
op: _contrib_interleaved_matmul_selfatt_qk
params: {heads: 3}
inputs: {queries_keys_values: [4, 2, 18]}
modes: [fused, executor]
phases: [inference]
backends: [mkldnn]
