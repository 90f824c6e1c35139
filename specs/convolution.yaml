name: convolution
tags: [dense]
op: Convolution
axes:                          # the cartesian product of these
  dim: [1, 2]
  channels: [1, 16, 64]
  kernel: [3, 5]
  stride: [1, 2]
  pad: [0, 1]
  size: [7, 32]
  no_bias: [true, false]
where: size + 2 * pad >= kernel
params:                        # MXNet's own parameter names
  kernel: ${[kernel] * dim}
  stride: ${[stride] * dim}
  pad: ${[pad] * dim}
  num_filter: ${channels}
  no_bias: ${no_bias}
inputs:                        # MXNet's own input names; weight and bias follow from these
  data: ${[2, channels] + [size] * dim}
