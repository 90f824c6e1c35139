# Gluon's layers against their documentation. In each spec, the first value of `options` leaves every default alone.
# A class that MXNet 2 moved is listed under both of its paths, and each release has one of them.
name: gluon-dense
tags: [gluon, smoke]
block: gluon.nn.Dense
axes:
  options:
    - {}
    - {use_bias: false}
    - {flatten: false}
    - {activation: tanh, in_units: 12}
    - {activation: relu, flatten: false, in_units: 4, use_bias: false}
    - {weight_initializer: zeros, bias_initializer: ones}
params: "${{'units': 5, **options}}"
inputs: {data: [2, 3, 4]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-dense-dtype
tags: [gluon]
block: gluon.nn.Dense
params: {units: 3, dtype: float64}
inputs: {data: {shape: [2, 4], dtype: float64}}
grad_req: [write]
modes: [imperative]
---
name: gluon-activation
tags: [gluon]
block: gluon.nn.Activation
axes:
  activation: [relu, sigmoid, tanh, softrelu, softsign]
params: {activation: "${activation}"}
inputs: {data: [3, 8]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-without-arguments
tags: [gluon]
block: gluon.${layer}
axes:
  layer: [nn.ELU, nn.SELU, nn.GELU, nn.Swish, nn.SiLU, nn.PReLU, nn.Flatten]
inputs: {data: [2, 3, 4]}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
---
name: gluon-slopes
tags: [gluon]
block: gluon.nn.${layer}
axes:
  layer: [LeakyReLU, ELU, Swish]
  slope: [0, 0.3, 1.5]
params: "${{'beta': slope} if layer == 'Swish' else {'alpha': slope}}"
inputs: {data: [3, 8]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-prelu
tags: [gluon]
block: gluon.nn.PReLU
axes:
  options: [{in_channels: 3}, {alpha_initializer: ones}]
params: ${options}
inputs: {data: [2, 3, 4]}
grad_req: [write]
modes: [imperative, hybrid]
---
# There are enough elements to tell one rate from another.
name: gluon-dropout
tags: [gluon]
block: gluon.nn.Dropout
axes:
  options: [{rate: 0}, {rate: 0.2}, {rate: 0.7}, {rate: 0.4, axes: [1]}, {rate: 0.4, axes: [0, 2]}]
params: ${options}
inputs: {data: [10, 12, 8]}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
---
name: gluon-embedding
tags: [gluon]
block: gluon.nn.Embedding
axes:
  options: [{}, {weight_initializer: ones}, {dtype: float64}, {sparse_grad: true}]
params: "${{'input_dim': 6, 'output_dim': 4, **options}}"
inputs: {data: {shape: [2, 5], integers: true}}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-sparse-embedding
tags: [gluon]
block: gluon.contrib.nn.SparseEmbedding
axes:
  options: [{}, {weight_initializer: ones, dtype: float32}]
params: "${{'input_dim': 6, 'output_dim': 4, **options}}"
inputs: {data: {shape: [2, 5], integers: true}}
grad_req: [write]
modes: [imperative]
---
name: gluon-identity
tags: [gluon]
block: gluon.${module}.Identity
axes:
  module: [contrib.nn, nn]
inputs: {data: [2, 3]}
modes: [imperative, hybrid]
phases: [inference]
---
name: gluon-lambda
tags: [gluon]
block: gluon.nn.${layer}
axes:
  layer: [Lambda, HybridLambda]
  function: [tanh, dot]
params: {function: "${function}"}
inputs: "${{'a': [2, 3], 'b': [3, 2]} if function == 'dot' else {'a': [2, 3]}}"
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-sequential
tags: [gluon]
block: gluon.nn.${layer}
axes:
  layer: [Sequential, HybridSequential]
params:
  add:
    - {block: gluon.nn.Dense, params: {units: 4, activation: tanh}}
    - {block: gluon.nn.LayerNorm}
    - {block: gluon.nn.Dense, params: {units: 2}}
inputs: {data: [3, 5]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-concatenate
tags: [gluon]
block: gluon.${layer}
axes:
  layer: [contrib.nn.Concurrent, contrib.nn.HybridConcurrent, nn.Concatenate, nn.HybridConcatenate]
  options: [{}, {axis: 0}]
  parts: [[{block: gluon.nn.Dense, params: {units: 4, flatten: false}}, {block: gluon.nn.Activation, params: {activation: tanh}}]]
params: "${{'add': parts, **options}}"
inputs: {data: [2, 3, 4]}
grad_req: [write]
modes: [imperative, hybrid]
