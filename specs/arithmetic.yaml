# Arithmetic on arrays of one shape, and on an array and a scalar.

name: elemwise-add
tags: [dense, smoke]
op: elemwise_add
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {lhs: "${shape}", rhs: "${shape}"}
modes: [executor, imperative, hybrid]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
# The gradient of a sum is the head gradient itself, so no node stands between it and the buffers.
name: elemwise-add-static
tags: [dense]
op: elemwise_add
inputs: {lhs: [2, 3], rhs: [2, 3]}
modes: [static_alloc, static_shape]
---
name: elemwise-sub
tags: [dense]
op: elemwise_sub
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {lhs: "${shape}", rhs: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: elemwise-mul
tags: [dense]
op: elemwise_mul
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {lhs: "${shape}", rhs: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: elemwise-div
tags: [dense]
op: elemwise_div
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {lhs: "${shape}", rhs: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32, float64]
---
name: elemwise-add-into-identity
tags: [dense]
graph:
  - {name: sum, op: elemwise_add, inputs: [lhs, rhs]}
  - {name: out, op: identity, inputs: [sum]}
inputs: {lhs: [2, 3], rhs: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
---
name: elemwise-add-residual
tags: [dense]
graph:
  - {name: f, op: tanh, inputs: [rhs]}
  - {name: out, op: elemwise_add, inputs: [lhs, f]}
inputs: {lhs: [2, 3], rhs: [2, 3]}
modes: [executor, imperative, hybrid, static_alloc, static_shape]
---
# Left out, lhs is a Gluon parameter.
name: elemwise-add-parameter
tags: [dense]
op: elemwise_add
inputs: {rhs: [2, 3]}
modes: [hybrid, static_alloc]
---
# MXNet sums the gradients of an input that feeds many operators in a way of its own.
name: fan-out
tags: [dense]
graph:
  - {name: a, op: sin, inputs: [x]}
  - {name: b, op: cos, inputs: [x]}
  - {name: c, op: exp, inputs: [x]}
  - {name: d, op: tanh, inputs: [x]}
  - {name: e, op: square, inputs: [x]}
outputs: [a, b, c, d, e]
inputs: {x: [2, 3]}
calls: 2
modes: [executor, imperative, hybrid, static_alloc, static_shape]
---
name: add-n
tags: [dense]
op: add_n
axes: {shape: [[7], [2, 16, 3, 2]]}
inputs: {a: "${shape}", b: "${shape}", c: "${shape}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: add-n-one
tags: [dense]
op: add_n
inputs: {a: [2, 3]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
# Up to four terms have kernels of their own.
name: add-n-five
tags: [dense]
op: add_n
inputs: {a: [2, 3], b: [2, 3], c: [2, 3], d: [2, 3], e: [2, 3]}
grad_req: {a: [null, write, add], e: [write, add], default: [write]}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float16, float32]
---
name: other-binary
tags: [dense]
op: ${operator}
axes: {operator: [_maximum, _minimum, _power, _hypot, _mod]}
inputs: {lhs: [3, 5], rhs: [3, 5]}
modes: [executor, imperative]
---
name: scalar
tags: [dense, smoke]
op: _${operator}_scalar
axes:
  operator: [plus, minus, rminus, mul, div, rdiv, power, rpower, mod, rmod, hypot, maximum, minimum]
  scalar: [1.5, 2]
params: {scalar: "${scalar}"}
inputs: {data: [3, 5]}
modes: [executor, imperative]
---
name: comparison
tags: [dense]
op: broadcast_${test}
axes:
  test: [equal, not_equal, greater, greater_equal, lesser, lesser_equal, logical_and, logical_or, logical_xor]
inputs: {lhs: {values: [[-1], [0], [0.5]]}, rhs: {shape: [1, 8], range: [-1, 1], integers: true}}
modes: [executor, imperative]
phases: [inference]
---
# Operators that MXNet's own Python calls, and a user seldom does.
name: internal-arithmetic
tags: [dense]
op: ${use[0]}
axes:
  use:
    - [_grad_add, {lhs: [3, 4]}, {}]
    - [_scatter_elemwise_div, {lhs: [3, 4]}, {}]
    - [_scatter_plus_scalar, {data: [3, 4]}, {scalar: 2}]
    - [_scatter_minus_scalar, {data: [3, 4]}, {scalar: 2}]
    - [_square_sum, {data: {shape: [3, 4], storage: row_sparse, density: 1}}, {axis: 1, keepdims: true}]
    - [_rnn_param_concat, {a: [6], b: [4]}, {dim: 0}]
    - [_rnn_param_concat, {a: [2, 3], b: [2, 1]}, {}]
inputs: ${use[1]}
params: ${use[2]}
modes: [executor, imperative]
dtypes: [float32, float64]
