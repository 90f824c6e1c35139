name: softmax
tags: [dense]
op: softmax
axes:
  rank: [1, 2, 3, 4]
  axis: [0, 1, -1, -2]
  size: [1, 5, 16]             # along the axis
  temperature: [null, 0.5]
where: -rank <= axis < rank
params: {axis: "${axis}", temperature: "${temperature}"}
inputs:
  data: ${[2] * (axis % rank) + [size] + [3] * (rank - 1 - axis % rank)}
modes: [executor, imperative]
---
name: softmax-modes
tags: [dense, smoke]
op: softmax
axes:
  axis: [1, -1]
params: {axis: "${axis}"}
inputs: {data: [2, 3, 8]}
modes: [executor, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: softmax-output-dtype
tags: [dense]
op: softmax
axes:
  output_dtype: [float16, float32, float64]
params: {dtype: "${output_dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
dtypes: [float16, float32, float64]
---
name: log-softmax
tags: [dense]
op: log_softmax
axes:
  rank: [1, 2, 3, 4]
  axis: [0, 1, -1, -2]
  size: [1, 5, 16]             # along the axis
  temperature: [null, 0.5]
where: -rank <= axis < rank
params: {axis: "${axis}", temperature: "${temperature}"}
inputs:
  data: ${[2] * (axis % rank) + [size] + [3] * (rank - 1 - axis % rank)}
modes: [executor, imperative]
---
name: log-softmax-modes
tags: [dense]
op: log_softmax
axes:
  axis: [1, -1]
params: {axis: "${axis}"}
inputs: {data: [2, 3, 8]}
modes: [executor, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: log-softmax-output-dtype
tags: [dense]
op: log_softmax
axes:
  output_dtype: [float16, float32, float64]
params: {dtype: "${output_dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
dtypes: [float16, float32, float64]
---
name: softmin
tags: [dense]
op: softmin
axes:
  rank: [1, 2, 3, 4]
  axis: [0, 1, -1, -2]
  size: [1, 5, 16]             # along the axis
  temperature: [null, 0.5]
where: -rank <= axis < rank
params: {axis: "${axis}", temperature: "${temperature}"}
inputs:
  data: ${[2] * (axis % rank) + [size] + [3] * (rank - 1 - axis % rank)}
modes: [executor, imperative]
---
name: softmin-modes
tags: [dense]
op: softmin
axes:
  axis: [1, -1]
params: {axis: "${axis}"}
inputs: {data: [2, 3, 8]}
modes: [executor, hybrid, static_shape]
phases: [train, predict, inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: softmin-output-dtype
tags: [dense]
op: softmin
axes:
  output_dtype: [float16, float32, float64]
params: {dtype: "${output_dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
dtypes: [float16, float32, float64]
---
name: softmax-length
tags: [dense]
op: softmax
axes:
  rank: [2, 3]
  axis: [0, 1, -1]
  size: [4, 16]
  temperature: [null, 2]
params: {axis: "${axis}", temperature: "${temperature}", use_length: true}
inputs:
  data: ${[3] * (axis % rank) + [size] + [3] * (rank - 1 - axis % rank)}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: softmax-activation
tags: [dense]
op: SoftmaxActivation
axes:
  over: [instance, channel]
  rank: [2, 3, 4]
  batch: [1, 3]
  channels: [2, 8]
where: over == 'instance' or rank > 2
params: {mode: "${over}"}
inputs:
  data: ${[batch, channels] + [3] * (rank - 2)}
modes: [executor, imperative]
phases: [train, inference]
