# The functions of mx.np that work element by element.

name: np-unary
tags: [numpy]
op: {with: [numpy, unary]}
axes: {shape: [[], [7], [3, 1, 3], [0, 2]]}
inputs: "${{'data' if op[2] == 'x' else 'x': shape}}"
dtypes: [float16, float32, float64]
---
name: np-unary-integers
tags: [numpy, integers]
op: {with: [numpy, unary, integers]}
inputs: "${{'data' if op[2] == 'x' else 'x': [3, 7]}}"
phases: [inference]
dtypes: [int8, uint8, int32, int64]
---
name: np-unary-edges
tags: [numpy, edges, smoke]
op: {with: [numpy, unary]}
axes:
  values:
    - [0.5, 1.5, 20, 80, 1000]
    - [0.5, 1.5, -20, -80, -1000]
    - [0.5, 1.5, 0, 1e-20, -1e-20]
    - [0.5, 1.5, .nan, .inf, -.inf]
inputs: "${{'data' if op[2] == 'x' else 'x': {'values': values}}}"
modes: [imperative]
phases: [inference]
---
name: np-binary
tags: [numpy]
op: {with: [numpy, binary]}
axes:
  shapes:
    - [[3, 3], [3, 3]]
    - [[3, 1, 2], [3, 1]]
    - [[], [2, 3]]
    - [[0, 3], [1, 3]]
inputs: {x1: "${shapes[0]}", x2: "${shapes[1]}"}
dtypes: [float32, float64]
---
name: np-binary-scalar
tags: [numpy]
op: {with: [numpy, binary]}
axes:
  scalars: [[null, 2], [null, -1.5], [1.5, null]]
params: {x1: "${scalars[0]}", x2: "${scalars[1]}"}
inputs: {x1: [2, 5], x2: [2, 5]}
---
name: np-binary-integers
tags: [numpy, integers]
op: {with: [numpy, binary, integers]}
axes: {x2: [null, 3]}
params: {x2: "${x2}"}
inputs: {x1: [4, 6], x2: [6]}
phases: [inference]
dtypes: [int8, int32, int64]
---
name: np-integer-with-fraction
tags: [numpy, integers]
op: ${function}
axes: {function: [np.add, np.multiply, np.true_divide, np.power, np.equal, np.less]}
params: {x2: 1.5}
inputs: {x1: {values: [1, 2, 3, 5]}}
phases: [inference]
dtypes: [int32]
---
# Beyond the 24 bits of a float32, and the 53 of a float64.
name: np-large-integers
tags: [numpy, integers, edges]
op: ${use[0]}
axes:
  use:
    - [np.add, [9007199254740993, -5], [2, 16777217]]
    - [np.multiply, [3037000499, -5], [3037000499, 16777217]]
    - [np.mod, [9007199254740993, -16777217], [10, 7]]
    - [np.power, [3, 7], [17, 11]]
    - [np.maximum, [9007199254740993, 1], [9007199254740992, 2]]
    - [np.greater, [9007199254740993, 16777217], [9007199254740992, 16777216]]
inputs: {x1: {values: "${use[1]}"}, x2: {values: "${use[2]}"}}
modes: [imperative]
phases: [inference]
dtypes: [int64]
---
name: np-mixed-dtypes
tags: [numpy]
op: ${function}
axes:
  function: [np.add, np.subtract, np.multiply, np.true_divide]
  other: [float16, float64, int32]
inputs: {x1: [2, 3], x2: {shape: [3], range: [1, 4], dtype: "${other}"}}
grad_req: [write]
---
name: np-bitwise
tags: [numpy, integers]
op: ${function}
axes: {function: [np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.lcm], x2: [null, 6]}
params: {x2: "${x2}"}
inputs: {x1: [3, 4], x2: [4]}
phases: [inference]
dtypes: [int32, int64]
---
name: np-invert
tags: [numpy, integers]
op: np.invert
inputs: {x: [3, 4]}
phases: [inference]
dtypes: [int8, uint8, int32, int64, bool]
---
name: np-elementwise-others
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.around, {x: [9]}, {}]
    - [np.around, {x: [9]}, {decimals: 1}]
    - [np.around, {x: [9]}, {decimals: -1}]
    - [np.around, {x: {values: [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]}}, {}]
    - [np.clip, {a: [3, 4]}, {a_min: -0.5, a_max: 1}]
    - [np.clip, {a: [3, 4]}, {a_min: null, a_max: 0}]
    - [np.nan_to_num, {x: {values: [1, .nan, .inf, -.inf]}}, {nan: 2, posinf: 7, neginf: -8}]
    - [np.nan_to_num, {x: [5]}, {}]
    - [np.polyval, {p: [4], x: [2, 3]}, {}]
    - [np.polyval, {p: [1], x: []}, {}]
    - [np.where, {condition: [2, 3], x: [2, 3], y: [2, 3]}, {}]
    - [np.where, {condition: {shape: [2, 3], dtype: bool}, x: [3], y: [2, 1]}, {}]
    - [np.where, {condition: [2, 3], x: [2, 3]}, {y: 1.5}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
---
name: np-out
tags: [numpy, in-place]
op: ${use[0]}
axes:
  use:
    - [np.sin, {x: [2, 3]}, x, {}]
    - [np.subtract, {x1: [2, 3], x2: [2, 3]}, x2, {}]
    - [np.multiply, {x1: [2, 3], x2: [3]}, x1, {}]
    - [np.clip, {a: [2, 3]}, a, {a_min: -0.5, a_max: 0.5}]
    - [np.cumsum, {a: [2, 3]}, a, {axis: 1}]
    - [np.flip, {m: [2, 3]}, m, {axis: 1}]
    - [np.dot, {a: [3, 3], b: [3, 3]}, a, {}]
    - [np.matmul, {a: [3, 3], b: [3, 3]}, b, {}]
    - [np.einsum, {a: [3, 3], b: [3, 3]}, a, {subscripts: "ij,jk->ik"}]
inputs: ${use[1]}
out: ${use[2]}
params: ${use[3]}
phases: [inference]
---
name: np-mod-by-zero
tags: [numpy, edges]
op: np.mod
inputs: {x1: {values: [7, -7, 5]}, x2: {values: [0, 0, 3]}}
modes: [imperative]
phases: [inference]
dtypes: [float32, int32]
