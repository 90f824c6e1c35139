name: dot
tags: [dense]
op: dot
axes:
  lhs_rank: [1, 2, 3]
  rhs_rank: [1, 2, 3]
  transpose_a: [false, true]
  transpose_b: [false, true]
  outer: [1, 3]
  inner: [1, 4, 17]
where: lhs_rank + rhs_rank > 2 or not (transpose_a or transpose_b)
params:
  transpose_a: ${transpose_a}
  transpose_b: ${transpose_b}
inputs:
  lhs: ${[inner] + [outer, 2][:lhs_rank - 1] if transpose_a else [outer, 2][:lhs_rank - 1] + [inner]}
  rhs: ${[2, outer][:rhs_rank - 1] + [inner] if transpose_b else [inner] + [2, outer][:rhs_rank - 1]}
---
name: dot-modes
tags: [dense, smoke]
op: dot
params:
  transpose_b: true
inputs:
  lhs: [2, 3]
  rhs: [4, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: batch-dot
tags: [dense]
op: batch_dot
axes:
  batch: [1, 3]
  batch_rank: [1, 2]
  transpose_a: [false, true]
  transpose_b: [false, true]
  rows: [1, 3]
  inner: [1, 17]
  columns: [1, 4]
params:
  transpose_a: ${transpose_a}
  transpose_b: ${transpose_b}
inputs:
  lhs: ${[batch] * batch_rank + ([inner, rows] if transpose_a else [rows, inner])}
  rhs: ${[batch] * batch_rank + ([columns, inner] if transpose_b else [inner, columns])}
---
name: batch-dot-modes
tags: [dense]
op: batch_dot
params:
  transpose_a: true
inputs:
  lhs: [2, 3, 2]
  rhs: [2, 3, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
# `before` and `between` count the batch axes in front of the rows, and between the rows and the columns.
name: linalg-gemm
tags: [dense]
op: linalg_gemm
axes:
  before: [0, 1]
  between: [0, 1]
  transpose_a: [false, true]
  transpose_b: [false, true]
  beta: [1, -0.5]
params:
  transpose_a: ${transpose_a}
  transpose_b: ${transpose_b}
  beta: ${beta}
  alpha: 1.5
  axis: ${-2 - between}
inputs:
  A: ${[2] * before + [3 if transpose_a else 2] + [2] * between + [2 if transpose_a else 3]}
  B: ${[2] * before + [4 if transpose_b else 3] + [2] * between + [3 if transpose_b else 4]}
---
name: linalg-gemm-modes
tags: [dense]
op: linalg_gemm
inputs:
  A: [2, 3]
  B: [3, 4]
  C: [2, 4]
modes: [imperative, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-gemm2
tags: [dense]
op: linalg_gemm2
axes:
  before: [0, 2]
  between: [0, 1]
  negative_axis: [false, true]
  transpose_a: [false, true]
  transpose_b: [false, true]
  rows: [1, 5]
  alpha: [1, -0.5]
where: rows > 1 or alpha == 1
params:
  transpose_a: ${transpose_a}
  transpose_b: ${transpose_b}
  alpha: ${alpha}
  axis: ${-2 - between if negative_axis else before}
inputs:
  A: ${[2] * before + [3 if transpose_a else rows] + [2] * between + [rows if transpose_a else 3]}
  B: ${[2] * before + [4 if transpose_b else 3] + [2] * between + [3 if transpose_b else 4]}
---
name: linalg-gemm2-modes
tags: [dense]
op: linalg_gemm2
inputs:
  A: [2, 3]
  B: [3, 4]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-syrk
tags: [dense]
op: linalg_syrk
axes:
  batch_rank: [0, 1, 2]
  rows: [1, 3, 9]
  columns: [1, 4]
  transpose: [false, true]
  alpha: [1, -0.5]
params:
  transpose: ${transpose}
  alpha: ${alpha}
inputs:
  A: ${[2] * batch_rank + [rows, columns]}
---
name: linalg-syrk-modes
tags: [dense]
op: linalg_syrk
inputs:
  A: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
# B is never larger than A. With add on both, a larger B makes 1.9.1 write to freed memory, which would fail other
# cases at random.
name: linalg-trmm
tags: [dense]
op: linalg_trmm
axes:
  batch_rank: [0, 2]
  order: [1, 4, 9]
  transpose: [false, true]
  rightside: [false, true]
  lower: [true, false]
  alpha: [1, -0.5]
params:
  transpose: ${transpose}
  rightside: ${rightside}
  lower: ${lower}
  alpha: ${alpha}
inputs:
  A: ${[2] * batch_rank + [order, order]}
  B: ${[2] * batch_rank + ([min(order, 3), order] if rightside else [order, min(order, 3)])}
---
name: linalg-trmm-modes
tags: [dense]
op: linalg_trmm
inputs:
  A: [3, 3]
  B: [3, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
# As for trmm, B is never larger than A.
name: linalg-trsm
tags: [dense]
op: linalg_trsm
axes:
  batch_rank: [0, 2]
  order: [1, 4, 9]
  transpose: [false, true]
  rightside: [false, true]
  lower: [true, false]
  alpha: [1, -0.5]
params:
  transpose: ${transpose}
  rightside: ${rightside}
  lower: ${lower}
  alpha: ${alpha}
inputs:
  A: ${[2] * batch_rank + [order, order]}
  B: ${[2] * batch_rank + ([min(order, 3), order] if rightside else [order, min(order, 3)])}
---
name: linalg-trsm-modes
tags: [dense]
op: linalg_trsm
inputs:
  A: [3, 3]
  B: [3, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
