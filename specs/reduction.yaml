# Reductions over no named axis, one, several and all.

name: sum
tags: [dense]
op: sum
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
  rank: [3, 4]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: mean
tags: [dense]
op: mean
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
  rank: [3, 4]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: prod
tags: [dense]
op: prod
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: nansum
tags: [dense]
op: nansum
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: nanprod
tags: [dense]
op: nanprod
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: max
tags: [dense]
op: max
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
  rank: [3, 4]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: min
tags: [dense]
op: min
axes:
  axis: [null, 0, -1, [0, 2], [1, 0, 2]]
  keepdims: [false, true]
  exclude: [false, true]
  middle: [1, 3]
params: {axis: "${axis}", keepdims: "${keepdims}", exclude: "${exclude}"}
inputs: {data: "${[2, middle, 3]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: norm
tags: [dense]
op: norm
axes:
  ord: [1, 2]
  axis: [null, 0, -1, [0, 2]]
  keepdims: [false, true]
  middle: [1, 3]
  rank: [3, 4]
params: {ord: "${ord}", axis: "${axis}", keepdims: "${keepdims}"}
inputs: {data: "${[2, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: norm-out-dtype
tags: [dense]
op: norm
axes: {out_dtype: [float16, float32, float64]}
params: {axis: 1, out_dtype: "${out_dtype}"}
inputs: {data: [3, 4]}
grad_req: [write]
dtypes: [float32, float64]
---
name: with-nan
tags: [dense]
op: ${operator}
axes: {operator: [nansum, nanprod]}
params: {axis: 1}
inputs: {data: {values: [[.nan, 2, 3], [1, 2, -1], [.nan, 0.5, .nan]]}}
modes: [executor, imperative]
dtypes: [float32, float64]
---
name: with-infinity
tags: [dense]
op: ${operator}
axes: {operator: [sum, mean, nansum, max, min]}
params: {axis: 1}
inputs: {data: {values: [[2, .inf, 3], [1, 2, -1], [-.inf, 0.5, 4]]}}
phases: [inference]
dtypes: [float32, float64]
---
name: product-with-zero
tags: [dense]
op: ${operator}
axes: {operator: [prod, nanprod]}
params: {axis: 1}
inputs: {data: {values: [[0, 2, 3], [1, 2, -1]]}}
modes: [executor, imperative]
---
# More elements than float16 can count.
name: mean-long
tags: [dense]
op: mean
inputs: {data: {shape: [70000], range: [0, 1]}}
grad_req: [write]
dtypes: [float16, float32]
---
name: moments
tags: [dense]
op: moments
axes:
  axes: [[0], [1], [-1], [0, 2], [0, 1, 2]]
  keepdims: [false, true]
  middle: [1, 3]
  rank: [3, 4]
params: {axes: "${axes}", keepdims: "${keepdims}"}
inputs: {data: "${[4, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: cumsum
tags: [dense]
op: cumsum
axes:
  axis: [null, 0, 1]
  first: [1, 3]
  middle: [1, 4]
  rank: [2, 3, 4]
params: {axis: "${axis}"}
inputs: {a: "${[first, middle, 3, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: cumsum-negative-axis
tags: [dense]
op: cumsum
params: {axis: -1}
inputs: {a: [3, 4]}
modes: [executor, imperative]
phases: [inference]
---
name: cumsum-dtype
tags: [dense]
op: cumsum
axes: {dtype: [float16, float32, float64]}
params: {axis: 1, dtype: "${dtype}"}
inputs: {a: [3, 4]}
modes: [executor, imperative]
dtypes: [float16, float32, float64]
