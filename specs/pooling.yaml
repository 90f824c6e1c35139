# apache/mxnet #12411: MKLDNN's backward after a forward with train_mode=False.
name: pooling
tags: [dense]
op: Pooling
axes:
  pool_type: [max, avg, sum, lp]
  convention: [valid, full]
  kernel: [2, 3]
  channels: [3, 16]
params:
  pool_type: ${pool_type}
  pooling_convention: ${convention}
  kernel: ${[kernel] * 2}
  stride: [2, 2]
  p_value: 2
inputs:
  data: ${[2, channels, 4, 4]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
