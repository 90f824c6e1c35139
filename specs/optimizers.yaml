# Optimizer updates: the new weight and every state, with and without `out`.

name: update
tags: [optimizers, smoke]
op: ${use[0]}
axes:
  use:
    - [sgd_update, {}]
    - [sgd_mom_update, {momentum: 0.9}]
    - [nag_mom_update, {momentum: 0.9}]
    - [signsgd_update, {}]
    - [signum_update, {momentum: 0.9, wd_lh: 0.1}]
    - [adam_update, {beta1: 0.8}]
    - [ftrl_update, {lamda1: 0.3, beta: 0.5}]
    - [rmsprop_update, {gamma1: 0.8}]
    - [rmsprop_update, {clip_weights: 0.5}]
    - [rmspropalex_update, {gamma1: 0.8, gamma2: 0.7, clip_weights: 0.9}]
    - [mp_sgd_update, {}]
    - [mp_sgd_mom_update, {momentum: 0.9}]
    - [mp_nag_mom_update, {momentum: 0.9}]
  wd: [0, 0.3]
  clip: [-1, 0.5]
  out: [null, weight]
params: "${{'lr': 0.2, 'wd': wd, 'rescale_grad': 1.5, 'clip_gradient': clip, **use[1]}}"
inputs: {weight: [5, 7]}
out: ${out}
modes: [imperative]
phases: [inference]
dtypes: [float16, float32, float64]
calls: 2
---
name: update-others
tags: [optimizers]
op: ${use[0]}
axes:
  use:
    - [ftml_update, {lr: 0.2, t: 1, beta2: 0.9}]
    - [ftml_update, {lr: 0.2, t: 3, beta2: 0.9, wd: 0.3, rescale_grad: 1.5, clip_grad: 0.5}]
    - [_adamw_update, {lr: 0.2, eta: 0.5, wd: 0.3, clip_gradient: 0.5}]
    - [_mp_adamw_update, {lr: 0.2, eta: 0.5, wd: 0.3}]
    - [lamb_update_phase1, {t: 2, beta2: 0.9, wd: 0.3, rescale_grad: 1.5, clip_gradient: 0.5}]
    - [lamb_update_phase1, {t: 2, wd: 0, bias_correction: false}]
    - [lamb_update_phase2, {lr: 0.2}]
    - [lamb_update_phase2, {lr: 0.2, lower_bound: 1.5}]
    - [lamb_update_phase2, {lr: 0.2, upper_bound: 0.125}]
    - [mp_lamb_update_phase1, {t: 2, wd: 0.3}]
    - [mp_lamb_update_phase2, {lr: 0.2, lower_bound: 0.5}]
  out: [null, weight]
where: out == null or 'phase1' not in use[0]
params: ${use[1]}
inputs: {weight: [5, 7]}
out: ${out}
modes: [imperative]
phases: [inference]
dtypes: [float16, float32, float64]
calls: 2
---
# Mixed precision skips a step by making the scale zero, or not finite.
name: update-skipped
tags: [optimizers, edges]
op: ${update}
axes: {update: [_adamw_update, _mp_adamw_update], scale: [0, .nan], out: [null, weight]}
params: {lr: 0.2, eta: 1}
inputs: {weight: [4], rescale_grad: {values: ["${scale}"]}}
out: ${out}
phases: [inference]
---
name: update-sparse
tags: [optimizers, sparse]
op: ${use[0]}
axes:
  use:
    - [sgd_update, []]
    - [sgd_mom_update, [mom]]
    - [adam_update, [mean, var]]
  weight: [default, row_sparse]
  lazy_update: [true, false]
  density: [0, 0.5]
params: {lr: 0.2, wd: 0.3, clip_gradient: 0.5, lazy_update: "${lazy_update}"}
inputs:
  weight: "${{'shape': [6, 3], 'storage': weight, 'density': 1 if weight != 'default' else null}}"
  grad: {shape: [6, 3], storage: row_sparse, density: "${density}"}
out: weight
phases: [inference]
calls: 2
---
name: update-sparse-states
tags: [optimizers, sparse]
op: ${use[0]}
axes:
  use:
    - [sgd_mom_update, mom, mom, {momentum: 0.9, wd: 0.3}]
    - [adam_update, mean, var, {wd: 0.3}]
    - [ftrl_update, z, n, {wd: 0.3}]
    - [_sparse_adagrad_update, history, history, {clip_gradient: 0.5}]
    - [_contrib_group_adagrad_update, history, history, {rescale_grad: 1.5}]
  stored: [{storage: row_sparse, density: 1}, {storage: default}]
params: "${{'lr': 0.2, **use[3]}}"
inputs: >-
  ${{'weight': {'shape': [6, 3], **stored}, 'grad': {'shape': [6, 3], 'storage': 'row_sparse'},
     use[1]: stored, use[2]: stored}}
out: weight
modes: [imperative]
phases: [inference]
---
name: update-of-several
tags: [optimizers]
op: ${use[0]}
axes:
  use:
    - [multi_sgd_update, 2, {lrs: [0.1, 0.2], wds: [0, 0.3], num_weights: 2, rescale_grad: 1.5}]
    - [multi_sgd_mom_update, 3, {lrs: [0.1, 0.2], wds: [0, 0.3], num_weights: 2, momentum: 0.9}]
    - [multi_mp_sgd_update, 3, {lrs: [0.1, 0.2], wds: [0, 0.3], num_weights: 2}]
    - [multi_mp_sgd_mom_update, 4, {lrs: [0.1, 0.2], wds: [0, 0.3], num_weights: 2, momentum: 0.9}]
    - [preloaded_multi_sgd_update, 2, {num_weights: 2, rescale_grad: 1.5}]
    - [preloaded_multi_sgd_mom_update, 3, {num_weights: 2, momentum: 0.9}]
    - [preloaded_multi_mp_sgd_update, 3, {num_weights: 2}]
    - [preloaded_multi_mp_sgd_mom_update, 4, {num_weights: 2, momentum: 0.9}]
    - [_multi_adamw_update, 4, {lrs: [0.1, 0.2], wds: [0, 0.3], etas: [1, 0.5], num_weights: 2}]
    - [_multi_mp_adamw_update, 5, {lrs: [0.1, 0.2], wds: [0, 0.3], etas: [1, 0.5], num_weights: 2}]
    # In float16, 1 - beta2 is lost to rounding at the default of 0.999, which the next row has.
    - [_multi_lamb_update, 4, {learning_rates: [0.1, 0.2], wds: [0, 0.3], step_count: [1, 3], num_tensors: 2, beta2: 0.9}]
    - [_multi_mp_lamb_update, 5, {learning_rates: [0.1, 0.2], wds: [0, 0.3], step_count: [1, 3], num_tensors: 2}]
  clip: [-1, 0.5]
params: "${{'clip_gradient': clip, **use[2]}}"
# The inputs go by position: those of the first weight, and then the second weight. The rest follow from them.
inputs: >-
  ${{'first': [5, 7], 'grad': null, **({'a': null} if use[1] > 2 else {}), **({'b': null} if use[1] > 3 else {}),
     **({'c': null} if use[1] > 4 else {}), 'second': [3]}}
out: [first, second]
phases: [inference]
dtypes: [float16, float32]
calls: 2
---
# A limit of zero is documented to be no limit.
name: update-with-limit-of-zero
tags: [optimizers, edges]
op: ${use[0]}
axes:
  use:
    - [sgd_update, {clip_gradient: 0}]
    - [sgd_mom_update, {clip_gradient: 0, momentum: 0.9}]
    - [adam_update, {clip_gradient: 0}]
    - [rmsprop_update, {clip_weights: 0}]
    - [lamb_update_phase2, {lower_bound: 0}]
    - [lamb_update_phase2, {upper_bound: 0}]
params: "${{'lr': 0.2, **use[1]}}"
inputs: {weight: [5, 7]}
modes: [imperative]
phases: [inference]
