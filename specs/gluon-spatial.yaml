# Gluon's convolutions and poolings against their documentation. Each size is given once as one number, and once for
# each axis.
name: gluon-convolution
tags: [gluon]
block: gluon.nn.Conv${rank}D${'Transpose' if transposed else ''}
axes:
  rank: [1, 2, 3]
  transposed: [false, true]
  options:
    - {}
    - {strides: 2, padding: 1, groups: 2, in_channels: 4}
    - {dilation: 2, use_bias: false, activation: tanh}
    - {weight_initializer: zeros, bias_initializer: ones}
params: "${{'channels': 6, 'kernel_size': 2, **options}}"
inputs: {data: "${[2, 4] + [5, 4, 3][:rank]}"}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-convolution-by-axis
tags: [gluon]
block: gluon.nn.Conv${rank}D${'Transpose' if transposed else ''}
axes:
  rank: [1, 2, 3]
  transposed: [false, true]
params:
  channels: 3
  kernel_size: ${[3, 2, 1][:rank]}
  strides: ${[2, 1, 3][:rank]}
  padding: ${[1, 2, 0][:rank]}
  dilation: ${1 if transposed else [2, 3, 1][:rank]}
inputs: {data: "${[1, 2] + [6, 5, 4][:rank]}"}
grad_req: [write]
modes: [imperative]
---
name: gluon-convolution-output-padding
tags: [gluon]
block: gluon.nn.Conv${rank}DTranspose
axes:
  rank: [1, 2, 3]
  by_axis: [false, true]
params: {channels: 3, kernel_size: 2, strides: 3, output_padding: "${[2, 0, 1][:rank] if by_axis else 1}"}
inputs: {data: "${[1, 2] + [3, 2, 2][:rank]}"}
grad_req: [write]
modes: [imperative]
---
name: gluon-convolution-channels-last
tags: [gluon]
block: gluon.nn.Conv${rank}D${'Transpose' if transposed else ''}
axes:
  rank: [2, 3]
  transposed: [false, true]
params: {channels: 3, kernel_size: 2, layout: "${'NHWC' if rank == 2 else 'NDHWC'}"}
inputs: {data: "${[2] + [5, 4, 3][:rank] + [2]}"}
grad_req: [write]
modes: [imperative, hybrid]
backends: [gpu]
---
# No window fits these sizes evenly, so that ceil_mode shows.
name: gluon-pooling
tags: [gluon]
block: gluon.nn.${kind}Pool${rank}D
axes:
  kind: [Max, Avg]
  rank: [1, 2, 3]
  options:
    - {}
    - {pool_size: 3, strides: 2, padding: 1}
    - {ceil_mode: true}
params: ${options}
inputs: {data: "${[1, 2] + [5, 9, 5][:rank]}"}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-pooling-by-axis
tags: [gluon]
block: gluon.nn.${kind}Pool${rank}D
axes:
  kind: [Max, Avg]
  rank: [1, 2, 3]
  channels_last: [false, true]
params:
  pool_size: ${[3, 2, 4][:rank]}
  strides: ${[2, 1, 3][:rank]}
  padding: ${[1, 0, 2][:rank]}
  layout: ${(['NWC', 'NHWC', 'NDHWC'] if channels_last else ['NCW', 'NCHW', 'NCDHW'])[rank - 1]}
inputs: {data: "${[2] + [5, 4, 3, 4][:rank + 1]}"}
grad_req: [write]
modes: [imperative]
---
name: gluon-pooling-without-padding-counted
tags: [gluon]
block: gluon.nn.AvgPool${rank}D
axes:
  rank: [1, 2, 3]
params: {pool_size: 3, padding: 1, count_include_pad: false}
inputs: {data: "${[1, 2] + [5, 4, 4][:rank]}"}
grad_req: [write]
modes: [imperative]
---
name: gluon-global-pooling
tags: [gluon]
block: gluon.nn.Global${kind}Pool${rank}D
axes:
  kind: [Max, Avg]
  rank: [1, 2, 3]
  channels_last: [false, true]
params: "${{'layout': ['NWC', 'NHWC', 'NDHWC'][rank - 1]} if channels_last else {}}"
inputs: {data: "${[2] + [3, 4, 5, 2][:rank + 1]}"}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-reflection-pad
tags: [gluon]
block: gluon.nn.ReflectionPad2D
axes:
  options: [{}, {padding: 2}, {padding: [0, 0, 0, 0, 1, 2, 3, 0]}]
params: ${options}
inputs: {data: [2, 2, 4, 5]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-pixel-shuffle
tags: [gluon]
block: gluon.${module}.PixelShuffle${rank}D
axes:
  module: [contrib.nn, nn]
  rank: [1, 2, 3]
  by_axis: [false, true]
where: rank > 1 or not by_axis
params: {factor: "${[2, 3, 4][:rank] if by_axis else 2}"}
inputs: {data: "${[2, 48] + [3, 2, 2][:rank]}"}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-deformable-convolution
tags: [gluon]
block: gluon.${module}.${layer}
axes:
  module: [contrib.cnn, nn]
  layer: [DeformableConvolution, ModulatedDeformableConvolution]
  options:
    - {}
    - {kernel_size: 2, strides: 2, padding: 1, groups: 2, in_channels: 4, use_bias: false, layout: NCHW}
    - {kernel_size: [2, 1], dilation: 2, num_deformable_group: 2, offset_use_bias: false, activation: tanh}
    - {weight_initializer: zeros, bias_initializer: ones, offset_weight_initializer: ones, offset_bias_initializer: ones}
params: "${{'channels': 2, **options}}"
inputs: {data: [1, 4, 4, 3]}
grad_req: [write]
modes: [imperative]
phases: [train, inference]
