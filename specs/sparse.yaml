# Sparse inputs, results and gradients. Each result's storage and structure are checked with its values.

name: sparse-unary
tags: [sparse, smoke]
op: {with: [sparse, unary]}
axes: {storage: [csr, row_sparse], density: [0, 0.5, 1]}
inputs: {data: {shape: [4, 5], storage: "${storage}", density: "${density}"}}
modes: [executor, imperative]
phases: [inference]
---
name: sparse-unary-gradient
tags: [sparse]
op: {with: [sparse, unary], without: [no_gradient]}
axes: {storage: [csr, row_sparse], buffer: [dense, sparse]}
# At a zero, their gradients are infinite.
where: op not in ['sqrt', 'cbrt']
inputs: {data: {shape: [4, 5], storage: "${storage}", grad_storage: "${storage if buffer == 'sparse' else buffer}"}}
# The spec sparse-gradient-add has add into a sparse buffer.
grad_req: "${['write'] + ['add'] * (buffer == 'dense')}"
modes: [executor, imperative]
---
name: sparse-gradient-add
tags: [sparse]
op: ${function}
axes: {function: [sin, identity], storage: [csr, row_sparse]}
inputs: {data: {shape: [4, 5], storage: "${storage}", grad_storage: "${storage}"}}
grad_req: [add]
modes: [executor, imperative]
---
name: sparse-with-scalar
tags: [sparse]
op: {with: [sparse, scalar]}
axes: {storage: [csr, row_sparse], scalar: [-0.5, 0.5], density: [0, 0.5]}
params: {scalar: "${scalar}"}
inputs: {data: {shape: [4, 5], storage: "${storage}", density: "${density}"}}
grad_req: [write]
modes: [executor, imperative]
---
name: sparse-binary
tags: [sparse, smoke]
op: {with: [sparse, binary], without: [broadcast]}
axes:
  storages: [[csr, csr], [row_sparse, row_sparse], [csr, default], [default, csr], [row_sparse, default], [default, row_sparse]]
  density: [0, 0.5]
# A divisor or a base of zero gives no finite result.
where: storages[1] == 'default' or op[-3:] != 'div'
inputs:
  lhs: {shape: [4, 5], storage: "${storages[0]}", density: "${null if storages[0] == 'default' else density}"}
  rhs: {shape: [4, 5], storage: "${storages[1]}"}
modes: [executor, imperative]
phases: [inference]
---
name: sparse-binary-gradient
tags: [sparse]
op: ${function}
axes: {function: [elemwise_add, elemwise_sub, elemwise_mul], rhs: [default, row_sparse], buffer: [default, row_sparse]}
inputs:
  lhs: {shape: [4, 5], storage: row_sparse, grad_storage: "${buffer}"}
  rhs: {shape: [4, 5], storage: "${rhs}"}
grad_req: [null, write]
modes: [executor, imperative]
---
name: sparse-broadcast
tags: [sparse]
op: {with: [sparse, broadcast]}
axes: {shape: [[4], [1, 4], [4, 1], [1]]}
inputs: {lhs: {shape: [4, 4], storage: csr}, rhs: "${shape}"}
grad_req: [write]
modes: [executor, imperative]
---
name: sparse-dot
tags: [sparse]
op: dot
axes:
  storages: [[csr, default], [csr, row_sparse], [default, csr]]
  transpose_a: [false, true]
  transpose_b: [false, true]
  density: [0, 0.5]
params: {transpose_a: "${transpose_a}", transpose_b: "${transpose_b}"}
inputs:
  lhs: {shape: [4, 4], storage: "${storages[0]}", density: "${density if storages[0] == 'csr' else null}"}
  rhs: {shape: [4, 4], storage: "${storages[1]}"}
grad_req: [null, write]
modes: [executor, imperative]
---
name: sparse-reduction
tags: [sparse]
op: ${use[0]}
axes:
  use: [[sum, csr], [mean, csr], [norm, csr], [norm, row_sparse], [_square_sum, row_sparse]]
  axis: [null, 0, 1]
  keepdims: [false, true]
  density: [0, 0.6]
params: {axis: "${axis}", keepdims: "${keepdims}"}
inputs: {data: {shape: [4, 4], storage: "${use[1]}", density: "${density}"}}
modes: [executor, imperative]
phases: [inference]
---
name: sparse-others
tags: [sparse]
op: ${use[0]}
axes:
  use:
    - [cast_storage, {data: {shape: [4, 3], storage: csr}}, {stype: default}]
    - [cast_storage, {data: {shape: [4, 3, 2], storage: row_sparse, density: 0}}, {stype: default}]
    - [cast_storage, {data: {values: [[0, 0], [1, 0], [0, 0]]}}, {stype: csr}]
    - [cast_storage, {data: {values: [[0, 0], [1, 0], [0, 0]]}}, {stype: row_sparse}]
    - [clip, {data: {shape: [4, 3], storage: csr}}, {a_min: -0.5, a_max: 0.5}]
    - [clip, {data: {shape: [4, 3], storage: row_sparse}}, {a_min: 0.25, a_max: 0.5}]
    - [slice, {data: {shape: [4, 4], storage: csr}}, {begin: [1, -3], end: [3, 3]}]
    - [slice, {data: {shape: [4, 4], storage: csr, density: 0}}, {begin: [1], end: [3]}]
    - [take, {a: {shape: [4, 4], storage: csr}, indices: [5]}, {}]
    - [where, {condition: {shape: [4, 3], storage: csr}, x: [4, 3]}, {}]
    - [Concat, {a: {shape: [2, 3], storage: csr}, b: {shape: [3, 3], storage: csr}}, {dim: 0}]
    - [add_n, {a: {shape: [4, 3], storage: row_sparse}, b: {shape: [4, 3], storage: row_sparse}}, {}]
    - [add_n, {a: [4, 3], b: {shape: [4, 3], storage: csr}, c: [4, 3]}, {}]
    - [make_loss, {data: {shape: [4, 3], storage: row_sparse}}, {}]
    - [_contrib_quadratic, {data: {shape: [4, 3], storage: csr}}, {a: 2, b: -1}]
    - [_contrib_gradientmultiplier, {data: {shape: [4, 3], storage: row_sparse}}, {scalar: -2}]
    - [_identity_with_attr_like_rhs, {lhs: {shape: [4, 3], storage: csr}, rhs: {shape: [4, 3], storage: csr}}, {}]
    - [_square_sum, {data: {shape: [4, 3], storage: row_sparse, grad_storage: row_sparse}}, {axis: 1}]
    - [_sparse_retain, {data: {shape: [6, 2], storage: row_sparse, grad_storage: row_sparse}, indices: [3]}, {}]
    - [_contrib_getnnz, {data: {shape: [4, 3], storage: csr}}, {}]
    - [_contrib_getnnz, {data: {shape: [4, 3], storage: csr}}, {axis: 1}]
    - [_contrib_dgl_adjacency, {data: {shape: [4, 4], storage: csr}}, {}]
    - [_contrib_edge_id, {data: {shape: [4, 4], storage: csr}, u: [9]}, {}]
    - [LinearRegressionOutput, {data: [4, 3], label: {shape: [4, 3], storage: csr}}, {}]
    - [LogisticRegressionOutput, {data: [4, 3], label: {shape: [4, 3], storage: csr}}, {}]
    - [FullyConnected, {data: [2, 3], weight: {shape: [4, 3], storage: row_sparse, density: 1}}, {num_hidden: 4, no_bias: true}]
    - [dot, {lhs: {shape: [3, 6], storage: csr, density: 0.2}, rhs: {shape: [6, 2], grad_storage: row_sparse}}, {}]
    - [Embedding, {data: [2, 3], weight: {shape: [5, 2], grad_storage: row_sparse}}, {input_dim: 5, output_dim: 2, sparse_grad: true}]
    - [Embedding, {data: [2, 3], weight: {shape: [5, 2], storage: row_sparse}}, {input_dim: 5, output_dim: 2}]
    - - _contrib_SparseEmbedding
      - {data: [2, 3], weight: {shape: [5, 2], storage: row_sparse, grad_storage: row_sparse}}
      - {input_dim: 5, output_dim: 2}
inputs: ${use[1]}
params: ${use[2]}
grad_req: [write]
modes: [executor, imperative]
phases: [train, inference]
---
name: sparse-out
tags: [sparse, in-place]
op: ${function}
axes: {function: [elemwise_add, elemwise_mul], storage: [csr, row_sparse]}
inputs: {lhs: {shape: [4, 5], storage: "${storage}"}, rhs: {shape: [4, 5], storage: "${storage}"}}
out: lhs
phases: [inference]
