name: pooling-geometry
tags: [dense]
op: Pooling
axes:
  pool_type: [max, avg, sum]
  count_include_pad: [true, false]
  convention: [valid, full]
  dim: [1, 2, 3]
  kernel: [1, 2, 3]
  stride: [1, 2]
  pad: [0, 1]
  channels: [1, 3, 8, 16]
# Every window must meet the data.
where: >-
  (count_include_pad or pool_type == 'avg') and pad < kernel
  and (convention == 'valid' or (stride == 2 and kernel > pad + 1))
params:
  pool_type: ${pool_type}
  count_include_pad: ${count_include_pad}
  pooling_convention: ${convention}
  kernel: ${[kernel] * dim}
  stride: ${[stride] * dim}
  pad: ${[pad] * dim}
inputs:
  data: ${[2, channels] + [6, 5, 4][:dim]}
---
# With the `full` convention, the last window may hang over the edge.
name: pooling-overhang
tags: [dense]
op: Pooling
axes:
  pool_type: [max, avg]
  count_include_pad: [true, false]
  dim: [1, 2, 3]
  size: [5, 6, 8]
  stride: [2, 3]
where: count_include_pad or pool_type == 'avg'
params:
  pool_type: ${pool_type}
  count_include_pad: ${count_include_pad}
  pooling_convention: full
  kernel: ${[3] * dim}
  stride: ${[stride] * dim}
inputs:
  data: ${[1, 2] + [size] * dim}
modes: [executor, imperative]
---
name: pooling-lp
tags: [dense]
op: Pooling
axes:
  p_value: [1, 2, 3]
  convention: [valid, full]
  dim: [1, 2, 3]
  stride: [1, 2]
  pad: [0, 1]
params:
  pool_type: lp
  p_value: ${p_value}
  pooling_convention: ${convention}
  kernel: ${[3] * dim}
  stride: ${[stride] * dim}
  pad: ${[pad] * dim}
inputs:
  data: ${[1, 2] + [6, 5, 4][:dim]}
dtypes: [float32, float64]
---
name: pooling-layouts
tags: [dense]
op: Pooling
axes:
  pool_type: [max, avg, sum, lp]
  dim: [1, 2, 3]
  channels_last: [false, true]
  global_pool: [false, true]
  channels: [3, 8]
params:
  pool_type: ${pool_type}
  p_value: 2
  global_pool: ${global_pool}
  kernel: ${[2, 3, 2][:dim]}
  stride: ${[1, 2, 1][:dim]}
  pad: ${[1, 0, 0][:dim]}
  layout: ${(['NWC', 'NHWC', 'NDHWC'] if channels_last else ['NCW', 'NCHW', 'NCDHW'])[dim - 1]}
inputs:
  data: ${[2] + [3, 4, 2][:dim] + [channels] if channels_last else [2, channels] + [3, 4, 2][:dim]}
dtypes: [float16, float32, float64]
---
name: pooling-global
tags: [dense, smoke]
op: Pooling
axes:
  pool_type: [max, avg, sum]
  dim: [1, 2, 3]
  size: [1, 3]
  channels: [1, 16]
params: {pool_type: "${pool_type}", global_pool: true}
inputs:
  data: ${[2, channels] + [size] * dim}
modes: [executor, static_alloc]
calls: 2
---
name: pooling-same
tags: [dense]
op: Pooling
axes:
  stride: [1, 2]
params: {pool_type: max, pooling_convention: same, kernel: [3], stride: ["${stride}"]}
inputs: {data: [1, 2, 6]}
modes: [executor, imperative]
---
name: pooling-v1
tags: [dense]
op: Pooling_v1
axes:
  pool_type: [max, avg, sum]
  convention: [valid, full]
  global_pool: [false, true]
  kernel: [2, 3]
  stride: [1, 2]
  pad: [0, 1]
where: not global_pool or (kernel == 2 and convention == 'valid')
params:
  pool_type: ${pool_type}
  pooling_convention: ${convention}
  global_pool: ${global_pool}
  kernel: ${[kernel] * 2}
  stride: ${[stride] * 2}
  pad: ${[pad] * 2}
inputs: {data: [2, 2, 6, 5]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
