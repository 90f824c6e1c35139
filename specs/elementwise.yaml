# Functions of one array. Each record says which values suit its function.

name: abs
tags: [dense]
op: abs
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: negative
tags: [dense]
op: negative
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: reciprocal
tags: [dense]
op: reciprocal
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: square
tags: [dense]
op: square
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sqrt
tags: [dense]
op: sqrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: rsqrt
tags: [dense]
op: rsqrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cbrt
tags: [dense]
op: cbrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: rcbrt
tags: [dense]
op: rcbrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: exp
tags: [dense]
op: exp
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: expm1
tags: [dense]
op: expm1
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log
tags: [dense]
op: log
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log2
tags: [dense]
op: log2
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log10
tags: [dense]
op: log10
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log1p
tags: [dense]
op: log1p
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sin
tags: [dense]
op: sin
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cos
tags: [dense]
op: cos
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: tan
tags: [dense]
op: tan
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arcsin
tags: [dense]
op: arcsin
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arccos
tags: [dense]
op: arccos
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arctan
tags: [dense]
op: arctan
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: degrees
tags: [dense]
op: degrees
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: radians
tags: [dense]
op: radians
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sinh
tags: [dense]
op: sinh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cosh
tags: [dense]
op: cosh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: tanh
tags: [dense]
op: tanh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arcsinh
tags: [dense]
op: arcsinh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arccosh
tags: [dense]
op: arccosh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arctanh
tags: [dense]
op: arctanh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: erf
tags: [dense]
op: erf
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: erfinv
tags: [dense]
op: erfinv
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: gamma
tags: [dense]
op: gamma
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: gammaln
tags: [dense]
op: gammaln
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: relu
tags: [dense]
op: relu
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sigmoid
tags: [dense]
op: sigmoid
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: softsign
tags: [dense]
op: softsign
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
# Between the poles.
name: gamma-negative
tags: [dense]
op: gamma
inputs: {data: {values: [-2.6, -2.3, -1.5, -1.2, -0.7, -0.2]}}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: gammaln-negative
tags: [dense]
op: gammaln
inputs: {data: {values: [-2.6, -2.3, -1.5, -1.2, -0.7, -0.2]}}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: hard-sigmoid
tags: [dense]
op: hard_sigmoid
axes:
  alpha: [0.2, 1.5, -0.5]
  beta: [0.5, 0, 0.8]
  channels: [3, 16]
  rank: [2, 4]
params: {alpha: "${alpha}", beta: "${beta}"}
inputs: {data: "${[6, channels] + [2] * (rank - 2)}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: staircase
tags: [dense]
op: ${function}
axes: {function: [sign, floor, ceil, trunc, fix, round, rint]}
inputs: {data: [3, 5]}
modes: [executor, imperative]
phases: [inference]
---
name: smooth-l1
tags: [dense]
op: smooth_l1
axes: {scalar: [1, 0.5, 3]}
params: {scalar: "${scalar}"}
inputs: {data: [4, 9]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: clip
tags: [dense]
op: clip
axes:
  a_min: [-2, -0.5, 0]
  a_max: [0.25, 1, 6]
  channels: [3, 16]
  rank: [2, 4]
params: {a_min: "${a_min}", a_max: "${a_max}"}
inputs: {data: "${[6, channels] + [2] * (rank - 2)}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
