# Products and np.linalg.

name: np-products
tags: [numpy]
op: ${function}
axes:
  function: [np.dot, np.matmul, np.inner]
  shapes:
    - [[3], [3]]
    - [[3, 3], [3, 3]]
    - [[2, 2, 3], [3]]
    - [[2, 1, 3, 3], [2, 3, 3]]
    - [[0, 3], [3, 3]]
inputs: {a: "${shapes[0]}", b: "${shapes[1]}"}
dtypes: [float32, float64]
---
name: np-contractions
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.dot, {a: [], b: [2, 3]}, {}]
    - [np.outer, {a: [2, 2], b: [3]}, {}]
    - [np.vdot, {a: [2, 3], b: [2, 3]}, {}]
    - [np.tensordot, {a: [2, 3, 3], b: [3, 3, 2]}, {}]
    - [np.tensordot, {a: [2], b: [3]}, {axes: 0}]
    - [np.tensordot, {a: [3, 2, 3], b: [3, 3, 2]}, {axes: [[-1, 0], [0, 1]]}]
    - [np.einsum, {a: [3, 3]}, {subscripts: "ii->i"}]
    - [np.einsum, {a: [3, 3]}, {subscripts: ii}]
    - [np.einsum, {a: [2, 3], b: [3, 3]}, {subscripts: "ij,kj"}]
    - [np.einsum, {a: [2, 3], b: [1, 3]}, {subscripts: "ij,ij->ij"}]
    - [np.einsum, {a: [2, 2, 3], b: [3]}, {subscripts: "...j,j->..."}]
    - [np.einsum, {a: [2, 3], b: [3, 3], c: [3, 2]}, {subscripts: "ij,jk,kl->il", optimize: true}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
---
name: np-square-matrices
tags: [numpy]
op: ${function}
axes:
  function:
    [np.linalg.inv, np.linalg.det, np.linalg.slogdet, np.linalg.cholesky, np.linalg.eigh, np.linalg.eigvalsh,
     np.linalg.eig, np.linalg.eigvals, np.linalg.svd, np.linalg.pinv]
  shape: [[1, 1], [3, 3], [3, 3, 3]]
inputs: {a: "${shape}"}
# With add, the determinants write to freed memory, which the spec linalg-det shows.
grad_req: "${['null', 'write'] + ['add'] * (function not in ['np.linalg.det', 'np.linalg.slogdet'])}"
dtypes: [float32, float64]
---
name: np-linalg-others
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.linalg.svd, {a: [2, 4]}, {}]
    - [np.linalg.pinv, {a: [4, 2]}, {}]
    - [np.linalg.pinv, {a: [2, 2, 3]}, {}]
    - [np.linalg.eigvalsh, {a: [3, 3]}, {UPLO: U}]
    - [np.linalg.solve, {a: [3, 3], b: [3]}, {}]
    - [np.linalg.solve, {a: [2, 3, 3], b: [2, 3, 2]}, {}]
    - [np.linalg.tensorinv, {a: [2, 3, 6]}, {}]
    - [np.linalg.tensorinv, {a: [4, 2, 2]}, {ind: 1}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
dtypes: [float32, float64]
---
# Few cases, since each may hang MXNet 2.
name: np-tensorsolve
tags: [numpy]
op: np.linalg.tensorsolve
axes: {axes: [null, [0]]}
params: {axes: "${axes}"}
inputs: {a: "${[4, 2, 2] if axes else [2, 2, 4]}", b: [2, 2]}
grad_req: [write]
modes: [imperative]
---
name: np-norm
tags: [numpy]
op: np.linalg.norm
axes:
  ord: [null, 0, 1, -1, 2, 3, .inf, -.inf, fro, nuc]
  axis: [-1, [0, 2]]
  keepdims: [false, true]
where: ord not in ([0, 3] if axis != -1 else ['fro', 'nuc'])
params: {ord: "${ord}", axis: "${axis}", keepdims: "${keepdims}"}
inputs: {x: [3, 2, 4]}
---
name: np-solve-broadcast
tags: [numpy]
op: np.linalg.solve
axes: {shapes: [[[1, 3, 3], [2, 3, 2]], [[2, 3, 3], [1, 3, 2]]]}
inputs: {a: "${shapes[0]}", b: "${shapes[1]}"}
modes: [imperative]
phases: [inference]
