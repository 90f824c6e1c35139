# Kinds of case in which `sweep explore` found defects: an operator that is right alone, and wrong beside another or
# in another mode. Inputs have the names that shrunk graphs give them, so that one known defect matches both.

name: sum-of-result-and-input
tags: [graphs]
graph:
  - {name: wave, op: sin, inputs: [data]}
  - {name: out, op: elemwise_add, inputs: [wave, rhs]}
inputs: {data: [2, 16], rhs: [2, 16]}
grad_req: {data: [write], rhs: [write, add]}
modes: [executor, imperative, hybrid]
---
name: sum-of-input-and-chain
tags: [graphs]
graph:
  - {name: once, op: sin, inputs: [data]}
  - {name: twice, op: sin, inputs: [once]}
  - {name: out, op: elemwise_add, inputs: [lhs, twice]}
inputs: {data: [2, 16], lhs: [2, 16]}
grad_req: {data: [write], lhs: [null, write]}
modes: [executor, imperative, hybrid]
---
name: sum-beside-its-input
tags: [graphs]
axes:
  then: [elemwise_sub, Concat, stack]
graph:
  - {name: sum, op: elemwise_add, inputs: [lhs, rhs]}
  - {name: out, op: "${then}", inputs: [sum, lhs]}
inputs: {lhs: [2, 64], rhs: [2, 64]}
grad_req: {lhs: [write], rhs: [null, write]}
modes: [executor, hybrid, static_alloc]
---
name: layout-through-a-view
tags: [graphs]
axes:
  dim: [1, 2, 3]
  view: [[Flatten, {}], [Reshape, {shape: [3, -1, 2, 2]}]]
  then: [[slice, {begin: [0], end: [1]}], [transpose, {}], [relu, {}], [sum, {axis: 1}]]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: "${[1] * dim}", num_filter: 8, no_bias: true}}
  - {name: seen, op: "${view[0]}", inputs: [conv], params: "${view[1]}"}
  - {name: out, op: "${then[0]}", inputs: [seen], params: "${then[1]}"}
inputs: {data: "${[1] * (dim + 1) + [3]}"}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-into-batch-norm-axis
tags: [graphs]
axes:
  axis: [0, 2, -1]
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1, 1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: BatchNorm, inputs: [conv], params: {axis: "${axis}", fix_gamma: false}}
inputs: {data: [2, 3, 4, 5]}
grad_req: [write]
modes: [executor, imperative]
---
name: np-joining-results
tags: [graphs, numpy]
axes:
  join: [np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack]
  shape: [[3], [2, 3]]
graph:
  - {name: wave, op: np.sin, inputs: [x]}
  - {name: out, op: "${join}", inputs: [wave]}
inputs: {x: "${shape}"}
grad_req: [write]
modes: [imperative, hybrid, static_shape]
---
name: sequence-without-lengths
tags: [dense]
op: ${op}
axes:
  op: [SequenceLast, SequenceMask, SequenceReverse]
inputs: {data: [3, 2, 4]}
grad_req: [write]
modes: [executor, imperative, hybrid]
---
name: output-that-nobody-reads
tags: [graphs]
axes:
  use:
    - [moments, {axes: [1]}, 1]
    - [moments, {axes: [1]}, 0]
    - [_histogram, {bin_cnt: 4, range: [-0.5, 1]}, 0]
    - [_histogram, {bin_cnt: 4, range: [-0.5, 1]}, 1]
    - [BatchNorm, {output_mean_var: true}, 1]
graph:
  - {name: several, op: "${use[0]}", inputs: [data], params: "${use[1]}"}
outputs: ["several[${use[2]}]"]
inputs: {data: [4, 3]}
modes: [executor, imperative]
phases: [inference]
---
name: likelihood-that-nobody-reads
tags: [graphs]
graph:
  - {name: hawkes, op: _contrib_hawkesll, inputs: [lda, alpha, beta, state, lags, marks, valid_length, max_time]}
  - {name: out, op: sin, inputs: ["hawkes[1]"]}
inputs: {lda: [2, 1], alpha: [1], beta: [1], state: [2, 1], lags: [2, 3], marks: [2, 3], valid_length: [2], max_time: [2]}
grad_req: [write]
modes: [executor]
---
name: result-read-for-its-shape
tags: [graphs]
axes:
  like: [reshape_like, broadcast_like]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1], num_filter: 2, no_bias: true}}
  - {name: out, op: "${like}", inputs: [lhs, conv]}
inputs: {data: [1, 2, 3], lhs: [1, 2, 3]}
modes: [executor, imperative]
phases: [inference]
---
name: layout-into-rnn
tags: [graphs]
axes:
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: RNN, inputs: [conv], params: {mode: rnn_tanh, state_size: 2, num_layers: 1}}
inputs: {data: [2, 3, 4]}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-of-a-gradient-into-batch-norm
tags: [graphs]
axes:
  dim: [1, 2, 3]
graph:
  - {name: norm, op: BatchNorm, inputs: [data]}
  - {name: out, op: Convolution, inputs: [norm, weight], params: {kernel: "${[1] * dim}", num_filter: 16, no_bias: true}}
inputs: {data: "${[2, 16] + [2] * dim}"}
grad_req: [write]
modes: [executor, imperative]
---
name: fusing-batch-norm
tags: [graphs]
axes:
  axis: [1, 2]
  outputs: [[norm], [conv, norm]]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1, 1], num_filter: 2, no_bias: true}}
  - {name: norm, op: BatchNorm, inputs: [conv], params: {axis: "${axis}"}}
outputs: "${outputs}"
inputs: {data: [1, 3, 3, 4]}
modes: [imperative, fused]
phases: [inference]
---
name: softmax-beside-its-layout
tags: [graphs]
axes:
  op: [softmax, log_softmax]
  filters: [3, 16]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1], num_filter: "${filters}", no_bias: true}}
  - {name: out, op: "${op}", inputs: [conv]}
outputs: [conv, out]
inputs: {data: [1, 2, 3]}
modes: [executor]
phases: [inference]
---
name: density-beside-another-reader
tags: [graphs]
graph:
  - {name: density, op: _random_pdf_negative_binomial, inputs: [sample, k, p]}
  - {name: wave, op: sin, inputs: [sample]}
outputs: [density, wave]
inputs: {sample: [3, 2], k: [3], p: [3]}
grad_req: [write]
modes: [executor, imperative]
---
name: softmax-output-of-many-axes
tags: [dense]
op: SoftmaxOutput
inputs: {data: [2, 3, 2, 2], label: [2, 3, 2]}
modes: [executor, imperative]
phases: [inference]
---
name: np-joining-flat
tags: [graphs, numpy]
graph:
  - {name: wave, op: np.sin, inputs: [x]}
  - {name: out, op: np.concatenate, inputs: [wave], params: {axis: null}}
inputs: {x: [2, 3]}
grad_req: [write]
modes: [imperative, hybrid]
---
# With a depth of 4 and a step of 3, the kernel's last plane meets the image in one window only.
name: convolution-long-stride-in-depth
tags: [edges]
op: Convolution
axes:
  channels: [1, 16]
  filters: [3, 16]
  depth: [4, 5]
  step: [2, 3]
params: {kernel: [3, 3, 3], num_filter: "${filters}", pad: [1, 1, 1], stride: "${[step, 1, 2]}", no_bias: true}
inputs: {data: "${[1, channels, depth, 2, 3]}"}
grad_req: [write]
---
name: identity-twice
tags: [graphs]
axes:
  last: [identity, Dropout, sin]
graph:
  - {name: first, op: identity, inputs: [data]}
  - {name: out, op: "${last}", inputs: [first]}
inputs: {data: [2, 3]}
modes: [executor, hybrid]
phases: [inference]
---
name: layout-into-lrn
tags: [graphs]
axes:
  filters: [3, 24]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [2, 2], num_filter: "${filters}", no_bias: true}}
  - {name: norm, op: LRN, inputs: [conv], params: {nsize: 3, alpha: 0.5}}
  - {name: out, op: FullyConnected, inputs: [norm, dense], params: {num_hidden: 2, no_bias: true}}
inputs: {data: [1, 2, 3, 3]}
grad_req: [write]
modes: [executor, imperative]
---
name: dense-called-again
tags: [deployed]
op: FullyConnected
params: {num_hidden: 2, no_bias: true}
inputs: {data: [2, 3]}
calls: 2
modes: [fused]
phases: [inference]
---
name: batch-norm-into-pooling
tags: [graphs]
axes:
  axis: [1, 2, 3]
  channels: [1, 3]
graph:
  - {name: norm, op: BatchNorm, inputs: [data], params: {axis: "${axis}"}}
  - {name: out, op: Pooling, inputs: [norm], params: {global_pool: true, kernel: [1, 1]}}
inputs: {data: "${[1, channels, 2, 2]}"}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-of-a-gradient-into-rnn
tags: [graphs]
axes:
  batch: [3, 16]
graph:
  - {name: rnn, op: RNN, inputs: [data], params: {mode: rnn_tanh, state_size: 2, num_layers: 1, state_outputs: true}}
  - {name: out, op: Deconvolution, inputs: ["rnn[1]", weight], params: {kernel: [1], num_filter: 2}}
inputs: {data: "${[2, batch, 2]}"}
grad_req: [write]
modes: [executor, imperative]
---
name: regression-on-itself
tags: [graphs]
axes:
  loss: [LinearRegressionOutput, LogisticRegressionOutput, MAERegressionOutput]
graph:
  - {name: out, op: "${loss}", inputs: [data, data]}
inputs: {data: [2, 3]}
grad_req: [write]
modes: [executor, imperative]
---
name: layout-through-reshape-like
tags: [graphs]
axes:
  filters: [4, 16]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1], num_filter: "${filters}", no_bias: true}}
  - {name: like, op: reshape_like, inputs: [conv, rhs]}
  - {name: out, op: transpose, inputs: [like]}
inputs: {data: [1, 1, 3], rhs: "${[1, 6, filters // 2]}"}
grad_req: [write]
modes: [executor, imperative]
---
name: shape-of-a-result-in-a-backward
tags: [graphs]
axes:
  like: [reshape_like, broadcast_like]
graph:
  - {name: conv, op: Convolution, inputs: [data, weight], params: {kernel: [1, 1], num_filter: 1, no_bias: true}}
  - {name: average, op: mean, inputs: [conv], params: {axis: [3]}}
  - {name: out, op: "${like}", inputs: [lhs, average]}
inputs: {data: [1, 1, 2, 2], lhs: [1, 1, 2]}
grad_req: [write]
modes: [executor, imperative]
