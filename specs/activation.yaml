name: activation
tags: [dense]
op: Activation
axes:
  act_type: [relu, sigmoid, tanh, softrelu, softsign]
  rank: [1, 2, 4, 5]
  channels: [3, 16]
  reach: [3, 30]               # the largest input
params: {act_type: "${act_type}"}
inputs:
  data:
    shape: ${[channels] if rank == 1 else [2, channels] + [2] * (rank - 2)}
    range: ${[-reach, reach]}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: activation-modes
tags: [dense, smoke]
op: Activation
axes:
  act_type: [relu, sigmoid, tanh, softrelu, softsign]
params: {act_type: "${act_type}"}
inputs: {data: [2, 8, 2, 2]}
modes: [executor, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32]
calls: 2
---
name: leaky-relu
tags: [dense]
op: LeakyReLU
axes:
  act_type: [leaky, elu, selu, gelu]
  slope: [0.25, 1.5]
  rank: [1, 2, 4, 5]
  channels: [3, 16]
where: slope == 0.25 or act_type in ['leaky', 'elu']
params: {act_type: "${act_type}", slope: "${slope}"}
inputs:
  data: ${[channels] if rank == 1 else [2, channels] + [2] * (rank - 2)}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: leaky-relu-modes
tags: [dense]
op: LeakyReLU
axes:
  act_type: [leaky, elu, selu, gelu, prelu]
params: {act_type: "${act_type}"}
inputs: {data: [2, 8, 2, 2]}
grad_req: [write, add]
modes: [executor, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32]
calls: 2
---
name: leaky-relu-negative-slope
tags: [dense]
op: LeakyReLU
axes:
  act_type: [leaky, elu]
  slope: [-0.5, 0]
params: {act_type: "${act_type}", slope: "${slope}"}
inputs: {data: [4, 16]}
---
name: leaky-relu-prelu
tags: [dense]
op: LeakyReLU
axes:
  slopes: [one, each_channel, each_example_and_channel]
  batch: [1, 2]
  channels: [3, 16]
  rank: [2, 3, 4]
params: {act_type: prelu}
inputs:
  data: ${[batch, channels] + [2] * (rank - 2)}
  gamma: ${[1] if slopes == 'one' else [channels] if slopes == 'each_channel' else [batch, channels]}
modes: [executor, imperative]
---
name: leaky-relu-rrelu
tags: [dense]
op: LeakyReLU
params: {act_type: rrelu, lower_bound: 0.1, upper_bound: 0.6}
inputs: {data: [4, 16]}
modes: [executor, imperative]
phases: [train, predict, inference]
---
name: dropout
tags: [dense]
op: Dropout
axes:
  p: [0, 0.2, 0.5]
  when: [training, always]
  shared_axes: [[], [0], [1, 2]]
  width: [1, 4]
params: {p: "${p}", mode: "${when}", axes: "${shared_axes}"}
inputs:
  data: ${[64, width, 32 // width] if shared_axes == [1, 2] else [4, width, 64 // width]}
modes: [executor, imperative]
phases: [train, predict, inference]
---
name: dropout-modes
tags: [dense, smoke]
op: Dropout
params: {p: 0.4}
inputs: {data: [8, 16]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
