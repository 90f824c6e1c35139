# Sorting, and the largest or smallest few.

name: sort
tags: [dense]
op: sort
axes:
  axis: [0, 1, -1]
  is_ascend: [true, false]
  channels: [1, 5]
  rank: [2, 3, 4]
params: {axis: "${axis}", is_ascend: "${is_ascend}"}
inputs: {data: "${[3, channels, 4, 2][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
---
name: sort-without-axis
tags: [dense]
op: sort
inputs: {data: [2, 5]}
modes: [executor, imperative]
phases: [train, inference]
---
name: sort-flattened
tags: [dense]
op: sort
params: {axis: null}
inputs: {data: [2, 5]}
modes: [executor, imperative]
phases: [train, inference]
---
name: topk
tags: [dense]
op: topk
axes:
  ret_typ: [value, indices, mask, both]
  axis: [null, 0, -1]
  k: [0, 1, 3]
  is_ascend: [false, true]
  rank: [1, 3]
params: {ret_typ: "${ret_typ}", axis: "${axis}", k: "${k}", is_ascend: "${is_ascend}"}
inputs: {data: "${[4, 2, 3][:rank]}"}
modes: [executor, imperative]
phases: [train, inference]
dtypes: [float32, float64]
