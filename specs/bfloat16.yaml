# Skipped before MXNet 1.7, and on a processor without AVX-512.
name: bfloat16-convolution
tags: [deployed]
axes: {channels: [3, 16], kernel: [1, 3], no_bias: [true, false]}
op: Convolution
params: {kernel: "${[kernel] * 2}", num_filter: 16, no_bias: "${no_bias}"}
inputs: {data: [2, "${channels}", 5, 5]}
grad_req: [write, add]
dtypes: [bfloat16]
phases: [train, inference]
backends: [mkldnn]
---
name: bfloat16-dense
tags: [deployed]
axes: {width: [8, 1024]}
op: FullyConnected
params: {num_hidden: 6}
inputs: {data: [3, "${width}"]}
dtypes: [bfloat16]
modes: [executor, imperative, hybrid, fused]
phases: [inference]
backends: [mkldnn]
---
name: bfloat16-layers
tags: [deployed]
axes:
  layer:
    - {op: Activation, params: {act_type: relu}}
    - {op: Activation, params: {act_type: tanh}}
    - {op: BatchNorm, params: {fix_gamma: false}}
    - {op: Pooling, params: {pool_type: max, kernel: [2, 2]}}
    - {op: Pooling, params: {pool_type: avg, global_pool: true, kernel: [1, 1]}}
    - {op: sum, params: {axis: [2, 3]}}
    - {op: _contrib_AdaptiveAvgPooling2D, params: {output_size: [1, 1]}}
  size: [2, 32]
op: ${layer['op']}
params: ${layer['params']}
inputs: {data: {shape: [1, 16, "${size}", "${size}"], range: [0.25, 1]}}
dtypes: [bfloat16]
modes: [executor, imperative]
phases: [inference]
backends: [mkldnn]
