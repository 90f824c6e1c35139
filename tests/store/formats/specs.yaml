# What each folder here was run from, as `sweep run specs.yaml --out N` for format version N.
name: operator
op: FullyConnected
axes: {hidden: [2, 3]}
params: {num_hidden: "${hidden}"}
inputs: {data: [2, 4]}
---
name: graph
graph:
  - {name: parts, op: split, inputs: [x], params: {num_outputs: 2}}
  - {name: out, op: _npi_multiply, inputs: [parts, "parts[1]"]}
inputs: {x: {shape: [2, 4], range: [1, 2]}}
tolerance: {rtol: 1e-4, reason: an example}
---
name: block
block: gluon.nn.Dense
params: {units: 2}
inputs: {data: {values: [[1, 2, 3]]}}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
