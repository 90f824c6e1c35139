# Functions of one array. Each record says which values suit its function.

name: abs
op: abs
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: negative
op: negative
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: reciprocal
op: reciprocal
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: square
op: square
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sqrt
op: sqrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: rsqrt
op: rsqrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cbrt
op: cbrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: rcbrt
op: rcbrt
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: exp
op: exp
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: expm1
op: expm1
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log
op: log
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log2
op: log2
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log10
op: log10
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: log1p
op: log1p
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sin
op: sin
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cos
op: cos
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: tan
op: tan
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arcsin
op: arcsin
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arccos
op: arccos
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arctan
op: arctan
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: degrees
op: degrees
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: radians
op: radians
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sinh
op: sinh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: cosh
op: cosh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: tanh
op: tanh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arcsinh
op: arcsinh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arccosh
op: arccosh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: arctanh
op: arctanh
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: erf
op: erf
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: erfinv
op: erfinv
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: gamma
op: gamma
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: gammaln
op: gammaln
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: relu
op: relu
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: sigmoid
op: sigmoid
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: softsign
op: softsign
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
# Between the poles.
name: gamma-negative
op: gamma
inputs: {data: {values: [-2.6, -2.3, -1.5, -1.2, -0.7, -0.2]}}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: gammaln-negative
op: gammaln
inputs: {data: {values: [-2.6, -2.3, -1.5, -1.2, -0.7, -0.2]}}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: hard-sigmoid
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
op: ${function}
axes: {function: [sign, floor, ceil, trunc, fix, round, rint]}
inputs: {data: [3, 5]}
modes: [executor, imperative]
phases: [inference]
---
name: smooth-l1
op: smooth_l1
axes: {scalar: [1, 0.5, 3]}
params: {scalar: "${scalar}"}
inputs: {data: [4, 9]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: clip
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
