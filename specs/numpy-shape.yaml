# The functions of mx.np that move elements about, and those that make new arrays.

name: np-rearranging
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.copy, {a: [2, 3]}, {}]
    - [np.ravel, {x: [2, 1, 3]}, {}]
    - [np.reshape, {a: [2, 6]}, {newshape: [3, -1, 2]}]
    - [np.reshape, {a: [1, 1]}, {newshape: []}]
    - [np.squeeze, {a: [1, 3, 1]}, {}]
    - [np.squeeze, {a: [1, 3, 1]}, {axis: -1}]
    - [np.expand_dims, {a: [2, 3]}, {axis: -1}]
    - [np.expand_dims, {a: []}, {axis: 0}]
    - [np.transpose, {a: [2, 3, 4]}, {}]
    - [np.transpose, {a: [3, 3, 3]}, {axes: [1, -1, 0]}]
    - [np.swapaxes, {a: [3, 3, 2]}, {axis1: 0, axis2: -2}]
    - [np.moveaxis, {a: [3, 3, 3]}, {source: 0, destination: -1}]
    - [np.flip, {m: [3, 3]}, {}]
    - [np.flip, {m: [3, 1, 3]}, {axis: [0, 1]}]
    - [np.flip, {m: [3, 3]}, {axis: -1}]
    - [np.fliplr, {m: [3, 3]}, {}]
    - [np.flipud, {m: [3, 3]}, {}]
    - [np.roll, {a: [3, 4]}, {shift: 5}]
    - [np.roll, {a: [3, 3]}, {shift: [1, -1], axis: [0, -1]}]
    - [np.rot90, {m: [2, 3]}, {}]
    - [np.rot90, {m: [3, 2, 3]}, {k: -1, axes: [0, -1]}]
    - [np.repeat, {a: [2, 3]}, {repeats: 2}]
    - [np.repeat, {a: [2, 2]}, {repeats: 3, axis: -1}]
    - [np.tile, {A: [2, 3]}, {reps: 2}]
    - [np.tile, {A: [1, 2]}, {reps: [2, 2, 1]}]
    - [np.broadcast_to, {array: [3, 1]}, {shape: [2, 3, 3]}]
    - [np.broadcast_arrays, {a: [3, 1], b: [3]}, {}]
    - [np.meshgrid, {a: [2], b: [3]}, {}]
    - [np.atleast_1d, {a: []}, {}]
    - [np.atleast_2d, {a: [3], b: []}, {}]
    - [np.atleast_3d, {a: [2, 3]}, {}]
    - [np.diag, {array: [3]}, {k: -1}]
    - [np.diag, {array: [3, 4]}, {k: 1}]
    - [np.diagflat, {array: [2, 2]}, {k: 1}]
    - [np.diagonal, {a: [3, 3, 3]}, {offset: -1, axis1: 0, axis2: -1}]
    - [np.tril, {m: [2, 3, 3]}, {k: -1}]
    - [np.tril, {m: [3]}, {}]
    - [np.pad, {x: [2, 3]}, {pad_width: [[1, 0], [2, 1]], constant_values: 1.5}]
    - [np.pad, {x: [3, 3]}, {pad_width: [[1, 2], [2, 1]], mode: edge}]
    - [np.pad, {x: [3, 3]}, {pad_width: [[1, 2], [2, 1]], mode: reflect}]
    - [np.pad, {x: [3, 3]}, {pad_width: [[1, 2], [2, 1]], mode: symmetric}]
    - [np.pad, {x: [3, 3]}, {pad_width: [[1, 2], [2, 1]], mode: maximum}]
    - [npx.reshape, {a: [2, 3, 4]}, {newshape: [-2, -5]}]
    - [npx.reshape, {a: [1, 6, 2]}, {newshape: [-3, -6, 2, -1, -4]}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
dtypes: [float32, int32]
---
name: np-joining
tags: [numpy]
op: ${function}
axes:
  function: [np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack]
  shape: [[3], [2, 2], [0, 2]]
inputs: {a: "${shape}", b: "${shape}"}
---
name: np-joining-along
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.concatenate, {a: [2, 1], b: [2, 3]}, -1]
    - [np.concatenate, {a: [2, 0], b: [2, 3]}, 1]
    - [np.concatenate, {a: [2, 1], b: [3]}, null]
    - [np.stack, {a: [2, 2], b: [2, 2]}, -1]
    - [np.stack, {a: [], b: []}, 0]
    - [np.append, {arr: [2, 1], values: [2, 3]}, 1]
    - [np.append, {arr: [2, 1], values: [3]}, null]
inputs: ${use[1]}
params: {axis: "${use[2]}"}
modes: [imperative, hybrid]
---
name: np-splitting
tags: [numpy]
op: ${function}
axes:
  function: [np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit]
  parts: [2, [1, 3], [2, 2]]
params: {indices_or_sections: "${parts}"}
inputs: {ary: [4, 4, 4]}
---
name: np-by-index
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.take, {a: [3, 4], indices: [5]}, {}]
    - [np.take, {a: [3, 3], indices: [2, 2]}, {axis: -1}]
    - [np.take, {a: [3, 2], indices: {values: [-1, 4, -5]}}, {axis: 0, mode: wrap}]
    - [np.take, {a: [3, 2], indices: {values: [-1, 4, 1]}}, {axis: 0, mode: clip}]
    - [np.take, {a: [3, 2], indices: [0]}, {axis: 0}]
    - [np.delete, {arr: [3, 4]}, {obj: -1, axis: 1}]
    - [np.delete, {arr: [3, 4], obj: [2]}, {}]
    - [np.insert, {arr: [3, 3], values: [3]}, {obj: -1, axis: 1}]
    - [np.insert, {arr: [2, 3], obj: [2], values: [2]}, {}]
    - [np.insert, {arr: [4]}, {obj: 1, values: 1.5}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
phases: [train, inference]
---
name: np-creation
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.zeros, {shape: [2, 0]}]
    - [np.zeros, {shape: [2, 3], dtype: int8}]
    - [np.ones, {shape: []}]
    - [np.full, {shape: [2, 3], fill_value: -1.5}]
    - [np.full, {shape: [2], fill_value: 0.1, dtype: float64}]
    - [np.eye, {N: 3, M: 4, k: -1}]
    - [np.identity, {n: 3, dtype: int32}]
    - [np.indices, {dimensions: [2, 3]}]
    - [np.arange, {start: 5}]
    - [np.arange, {start: 2, stop: -1, step: -0.25}]
    - [np.arange, {start: 16777216, stop: 16777220, dtype: int64}]
    - [np.linspace, {start: -1, stop: 2, num: 7}]
    - [np.linspace, {start: 0, stop: 1, num: 4, endpoint: false}]
    - [np.linspace, {start: 3, stop: 4, num: 1}]
    - [np.logspace, {start: -2, stop: 3, num: 6, base: 2}]
    - [np.hanning, {M: 8}]
    - [np.hamming, {M: 1}]
    - [np.hamming, {M: 7}]
    - [np.blackman, {M: 8}]
params: ${use[1]}
modes: [imperative, executor]
phases: [inference]
---
name: np-like
tags: [numpy]
op: ${use[0]}
axes:
  use:
    - [np.zeros_like, {a: [2, 3]}, {}]
    - [np.ones_like, {a: []}, {}]
    - [np.ones_like, {a: [2]}, {dtype: int8}]
    - [np.full_like, {a: [2, 3]}, {fill_value: 3}]
    - [np.diag_indices_from, {arr: [3, 3]}, {}]
    - [npx.constraint_check, {x: [3]}, {msg: violated}]
inputs: ${use[1]}
params: ${use[2]}
modes: [imperative, hybrid]
phases: [inference]
dtypes: [float32, int64]
