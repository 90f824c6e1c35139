# Gluon's losses against their documentation. A label has another shape than the prediction wherever that is allowed.
name: gluon-losses
tags: [gluon]
block: gluon.loss.${loss}
axes:
  loss: [L2Loss, L1Loss, HuberLoss, HingeLoss, SquaredHingeLoss, LogisticLoss, SigmoidBinaryCrossEntropyLoss, PoissonNLLLoss]
  options: [{}, {weight: 0.7, batch_axis: 1}]
  sample_weight: [null, [3, 1, 1], [3, 4, 2]]
params: ${options}
inputs: "${{'pred': [3, 4, 2], 'label': [3, 8], **({'sample_weight': sample_weight} if sample_weight else {})}}"
where: sample_weight != [3, 4, 2] or options != {}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-loss-arguments
tags: [gluon]
block: gluon.loss.${use['loss']}
axes:
  use:
    - {loss: HuberLoss, params: {rho: 0.4}}
    - {loss: HuberLoss, params: {rho: 2.5}}
    - {loss: HingeLoss, params: {margin: 0.3}}
    - {loss: SquaredHingeLoss, params: {margin: 1.7}}
    - {loss: LogisticLoss, params: {label_format: binary}}
    - {loss: LogisticLoss, params: {label_format: signed}}
    - {loss: SigmoidBCELoss, params: {from_sigmoid: true}}
    - {loss: PoissonNLLLoss, params: {from_logits: false}}
params: ${use['params']}
inputs: {pred: [6, 8], label: [6, 8]}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-binary-cross-entropy-pos-weight
tags: [gluon]
block: gluon.loss.SigmoidBinaryCrossEntropyLoss
axes:
  from_sigmoid: [false, true]
  weighted: [false, true]
params: {from_sigmoid: "${from_sigmoid}"}
inputs: "${{'pred': [4, 5], 'label': [4, 5], 'pos_weight': [1, 5], **({'sample_weight': [4, 1]} if weighted else {})}}"
grad_req: [write]
modes: [imperative]
---
# At probabilities of 0 and 1, the result is made of the small number that keeps the logarithm finite.
name: gluon-binary-cross-entropy-of-certainty
tags: [gluon]
block: gluon.loss.SigmoidBinaryCrossEntropyLoss
axes:
  more: [{}, {pos_weight: [1, 1]}]
params: {from_sigmoid: true}
inputs: "${{'pred': {'values': [[0], [0], [1], [1]]}, 'label': {'values': [[0], [1], [0], [1]]}, **more}}"
modes: [imperative]
phases: [inference]
---
name: gluon-poisson-in-full
tags: [gluon]
block: gluon.loss.PoissonNLLLoss
params: {compute_full: true}
inputs: {pred: [6, 8], target: [6, 8]}
grad_req: [write]
modes: [imperative, hybrid]
phases: [train, inference]
---
name: gluon-poisson-of-small-rates
tags: [gluon]
block: gluon.loss.PoissonNLLLoss
params: {from_logits: false}
inputs: {pred: {shape: [2, 3], range: [1e-9, 2e-8]}, target: [2, 3]}
grad_req: [write]
modes: [imperative]
---
name: gluon-softmax-cross-entropy
tags: [gluon, smoke]
block: gluon.loss.SoftmaxCrossEntropyLoss
axes:
  use:
    - {params: {}, label: [3, 4]}
    - {params: {axis: 1, weight: 0.7}, label: [3, 5]}
    - {params: {from_logits: true, batch_axis: 1}, label: [3, 4]}
    - {params: {sparse_label: false}, label: [3, 20]}
    - {params: {sparse_label: false, axis: 0, batch_axis: 2}, label: [3, 4, 5]}
    - {params: {sparse_label: false, from_logits: true, axis: 1}, label: [3, 4, 5]}
  more: [{}, {sample_weight: [3, 1, 1]}]
where: more == {} or use['params'] != {'sparse_label':false, 'axis':0, 'batch_axis':2}
params: ${use['params']}
inputs: "${{'pred': [3, 4, 5], 'label': {'shape': use['label'], 'integers': 'sparse_label' not in use['params']}, **more}}"
grad_req: [write]
modes: [imperative, hybrid]
---
# One weight for each example, in the shape of the label or as a column.
name: gluon-softmax-cross-entropy-sample-weight
tags: [gluon]
block: gluon.loss.SoftmaxCrossEntropyLoss
axes:
  weights: [[4], [4, 1]]
inputs: {pred: [4, 5], label: {shape: [4], integers: true}, sample_weight: "${weights}"}
grad_req: [write]
modes: [imperative]
---
# With one element for each example, a sum over the other axes is also their average.
name: gluon-kl-divergence
tags: [gluon]
block: gluon.loss.KLDivLoss
axes:
  use:
    - {params: {}, shape: [5, 1]}
    - {params: {from_logits: false, axis: 0, weight: 0.7}, shape: [5, 1]}
    - {params: {from_logits: false, batch_axis: 2}, shape: [1, 1, 5]}
    - {params: {}, shape: [3, 4]}
    - {params: {from_logits: false}, shape: [3, 4]}
  weighted: [false, true]
params: ${use['params']}
inputs: "${{'pred': use['shape'], 'label': use['shape'], **({'sample_weight': use['shape']} if weighted else {})}}"
where: use['shape'] != [3, 4] or not weighted
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-kl-divergence-of-unlikely-classes
tags: [gluon]
block: gluon.loss.KLDivLoss
inputs: {pred: [3, 1], label: {values: [[0], [1e-12], [1e-11]]}}
grad_req: [write]
modes: [imperative]
---
name: gluon-ctc
tags: [gluon]
block: gluon.loss.CTCLoss
axes:
  use:
    - {params: {}, pred: [3, 6, 4], label: [3, 2]}
    - {params: {layout: TNC, weight: 0.7}, pred: [6, 3, 4], label: [3, 2]}
    - {params: {label_layout: TN}, pred: [3, 6, 4], label: [2, 3]}
params: ${use['params']}
inputs: {pred: "${use['pred']}", label: {shape: "${use['label']}", integers: true}}
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-ctc-optional-inputs
tags: [gluon]
block: gluon.loss.CTCLoss
axes:
  more:
    - {pred_lengths: {values: [4, 6, 5], integers: true}}
    - {label_lengths: {values: [1, 2, 1], integers: true}}
    - {pred_lengths: {values: [4, 6, 5], integers: true}, label_lengths: {values: [1, 2, 1], integers: true}}
    - {sample_weight: [3]}
inputs: "${{'pred': [3, 6, 4], 'label': {'shape': [3, 2], 'integers': true}, **more}}"
grad_req: [write]
modes: [imperative]
---
name: gluon-triplet
tags: [gluon]
block: gluon.loss.TripletLoss
axes:
  options: [{}, {margin: 0.3, weight: 0.7, batch_axis: 1}]
  more: [{}, {sample_weight: [8]}]
params: ${options}
inputs: "${{'pred': [8, 8], 'positive': [64], 'negative': [4, 16], **more}}"
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-cosine-embedding
tags: [gluon]
block: gluon.loss.CosineEmbeddingLoss
axes:
  options: [{}, {margin: 0.3, weight: 0.7}, {margin: -0.4, batch_axis: 0}]
  more: [{}, {sample_weight: [24, 1]}]
params: ${options}
inputs: "${{'input1': [72], 'input2': [24, 3], 'label': {'shape': [24], 'integers': true}, **more}}"
grad_req: [write]
modes: [imperative, hybrid]
---
# Below a product of lengths of 1e-12, the cosine is divided by that number.
name: gluon-cosine-embedding-of-short-vectors
tags: [gluon]
block: gluon.loss.CosineEmbeddingLoss
inputs:
  input1: {shape: [8, 3], range: [-1e-6, 1e-6]}
  input2: {shape: [8, 3], range: [-1e-6, 1e-6]}
  label: {shape: [8], integers: true}
modes: [imperative, hybrid]
phases: [inference]
---
# MXNet 1 needs the shapes of the inputs for it, and so cannot hybridize it.
name: gluon-smoothed-deep-metric
tags: [gluon]
block: gluon.loss.SDMLLoss
axes:
  options: [{}, {smoothing_parameter: 0.1, batch_axis: 0}, {weight: 0.7}]
params: ${options}
inputs: {x1: [4, 3], x2: [4, 3]}
grad_req: [write]
modes: [imperative]
