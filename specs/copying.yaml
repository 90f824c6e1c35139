# Copies and casts. Their gradient is the head gradient itself, which each mode hands on in its own way.

name: identity
tags: [dense]
op: identity
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cast
tags: [dense]
op: Cast
axes: {dtype: [float16, float32, float64]}
params: {dtype: "${dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative, static_shape]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: amp-cast
tags: [dense]
op: amp_cast
axes: {dtype: [float16, float32]}
params: {dtype: "${dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative, static_shape]
phases: [train, inference]
dtypes: [float16, float32]
---
name: amp-cast-float64
tags: [dense]
op: amp_cast
axes: {dtype: [float32, float64]}
params: {dtype: "${dtype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
phases: [inference]
dtypes: [float32, float64]
---
name: amp-multicast
tags: [dense]
op: amp_multicast
axes: {cast_narrow: [false, true]}
params: {num_outputs: 2, cast_narrow: "${cast_narrow}"}
inputs: {a: [3, 5], b: [4]}
modes: [executor, imperative]
phases: [train, inference]
---
name: amp-multicast-mixed
tags: [dense]
op: amp_multicast
axes: {cast_narrow: [false, true]}
params: {num_outputs: 2, cast_narrow: "${cast_narrow}"}
inputs: {a: [3, 5], b: {shape: [4], dtype: float16}}
grad_req: [write]
modes: [executor, imperative]
dtypes: [float16, float32]
---
name: cast-storage
tags: [dense]
op: cast_storage
axes: {stype: [default, csr, row_sparse]}
params: {stype: "${stype}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: block-grad
tags: [dense]
graph:
  - {name: stopped, op: BlockGrad, inputs: [x]}
  - {name: out, op: elemwise_mul, inputs: [stopped, x]}
inputs: {x: [3, 5]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
dtypes: [float32, float64]
