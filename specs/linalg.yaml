name: linalg-potrf
tags: [dense]
op: linalg_potrf
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 2, 3, 5, 9]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-potrf-modes
tags: [dense]
op: linalg_potrf
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-potri
tags: [dense]
op: linalg_potri
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 2, 3, 5, 9]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-potri-modes
tags: [dense]
op: linalg_potri
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-syevd
tags: [dense]
op: _linalg_syevd
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 2, 3, 5, 9]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-syevd-modes
tags: [dense]
op: _linalg_syevd
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-inverse
tags: [dense]
op: linalg_inverse
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 2, 3, 5, 9]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-inverse-modes
tags: [dense]
op: linalg_inverse
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
# The order changes slowest and only rises, so that MXNet's scratch memory has to grow again and again.
name: linalg-det
tags: [dense]
op: linalg_det
axes:
  order: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  batch: [1, 3]
  batch_rank: [0, 1, 2]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-det-large-batch
tags: [dense]
op: linalg_det
axes:
  order: [1, 2, 3]
inputs:
  A: ${[2, 64, order, order]}
---
name: linalg-det-modes
tags: [dense]
op: linalg_det
inputs:
  A: [128, 2, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-slogdet
tags: [dense]
op: linalg_slogdet
axes:
  order: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
  batch: [1, 3]
  batch_rank: [0, 1, 2]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-slogdet-large-batch
tags: [dense]
op: linalg_slogdet
axes:
  order: [1, 2, 3]
inputs:
  A: ${[2, 64, order, order]}
---
name: linalg-slogdet-modes
tags: [dense]
op: linalg_slogdet
inputs:
  A: [128, 2, 2]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-sumlogdiag
tags: [dense]
op: linalg_sumlogdiag
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 2, 3, 5, 9]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-sumlogdiag-modes
tags: [dense]
op: linalg_sumlogdiag
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-gelqf
tags: [dense]
op: linalg_gelqf
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  rows: [1, 2, 5]
  extra_columns: [0, 1, 4]
where: batch_rank > 0 or batch == 1
inputs:
  A: ${[batch] * batch_rank + [rows, rows + extra_columns]}
---
name: linalg-gelqf-modes
tags: [dense]
op: linalg_gelqf
inputs:
  A: [2, 2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-extractdiag
tags: [dense]
op: linalg_extractdiag
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 3, 4]
  offset: [-2, -1, 0, 1, 2]
where: (batch_rank > 0 or batch == 1) and -order < offset < order
params:
  offset: ${offset}
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-extractdiag-modes
tags: [dense]
op: linalg_extractdiag
params:
  offset: 1
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-makediag
tags: [dense]
op: linalg_makediag
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  length: [1, 3]
  offset: [-2, -1, 0, 1, 2]
where: batch_rank > 0 or batch == 1
params:
  offset: ${offset}
inputs:
  A: ${[batch] * batch_rank + [length]}
---
name: linalg-makediag-modes
tags: [dense]
op: linalg_makediag
params:
  offset: -1
inputs:
  A: [2, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-extracttrian
tags: [dense]
op: linalg_extracttrian
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  order: [1, 3, 4]
  offset: [-2, -1, 0, 1, 2]
  lower: [true, false]
where: (batch_rank > 0 or batch == 1) and -order < offset < order
params:
  offset: ${offset}
  lower: ${lower}
inputs:
  A: ${[batch] * batch_rank + [order, order]}
---
name: linalg-extracttrian-modes
tags: [dense]
op: linalg_extracttrian
inputs:
  A: [2, 3, 3]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
---
name: linalg-maketrian
tags: [dense]
op: linalg_maketrian
axes:
  batch: [1, 3]
  batch_rank: [0, 1, 2]
  length: [1, 6]
  offset: [-2, -1, 0, 1, 2]
  lower: [true, false]
where: batch_rank > 0 or batch == 1
params:
  offset: ${offset}
  lower: ${lower}
inputs:
  A: ${[batch] * batch_rank + [length]}
---
name: linalg-maketrian-modes
tags: [dense]
op: linalg_maketrian
inputs:
  A: [2, 6]
modes: [imperative, hybrid, static_shape]
phases: [predict, inference]
dtypes: [float32, float64]
calls: 2
