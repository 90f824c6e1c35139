# Samplers. With 20,000 numbers, a distribution function that is 3% off anywhere is caught.

name: random-like
tags: [samplers]
op: ${'_random_' + law[0] + '_like'}
axes:
  law:
    - [uniform, {low: -2, high: 3}]
    - [normal, {loc: -1, scale: 2.5}]
    - [gamma, {alpha: 0.5, beta: 2}]
    - [gamma, {alpha: 9, beta: 0.5}]
    - [exponential, {lam: 4}]
    - [poisson, {lam: 3}]
    - [poisson, {lam: 80}]
    - [negative_binomial, {k: 3, p: 0.4}]
    - [generalized_negative_binomial, {mu: 2, alpha: 0.3}]
params: ${law[1]}
inputs: {data: [100, 200]}
modes: [executor, imperative, hybrid]
phases: [inference]
dtypes: [float16, float32, float64]
---
name: random-new
tags: [samplers, smoke]
op: ${use[0]}
axes:
  use:
    - [_random_uniform, {low: -2, high: 3, shape: [100, 200]}]
    - [_random_uniform, {shape: [20000], dtype: float64}]
    - [_random_normal, {loc: -1, scale: 2.5, shape: [100, 200]}]
    - [_random_normal, {shape: [20000], dtype: float16}]
    - [_random_gamma, {alpha: 2, beta: 3, shape: [20000]}]
    - [_random_exponential, {lam: 0.25, shape: [20000]}]
    - [_random_poisson, {lam: 12.5, shape: [20000]}]
    - [_random_negative_binomial, {k: 5, p: 0.7, shape: [20000]}]
    - [_random_generalized_negative_binomial, {mu: 4, alpha: 0.5, shape: [20000]}]
    - [_random_randint, {low: -3, high: 4, shape: [20000]}]
    - [_random_randint, {low: -1500000000, high: 1500000000, shape: [20000]}]
    - [_random_randint, {low: 0, high: 1000000000000, shape: [20000], dtype: int64}]
    - [_sample_unique_zipfian, {range_max: 50, shape: [5000, 4]}]
params: ${use[1]}
modes: [executor, imperative]
phases: [inference]
---
name: sample-of-each
tags: [samplers]
op: ${'_sample_' + law[0]}
axes:
  law:
    - [uniform, low]
    - [normal, mu]
    - [gamma, alpha]
    - [exponential, lam]
    - [poisson, lam]
    - [negative_binomial, k]
    - [generalized_negative_binomial, mu]
params: {shape: [5000]}
inputs: "${{law[1]: [2, 2]}}"
modes: [executor, imperative]
phases: [inference]
dtypes: [float32, float64]
---
name: sample-multinomial
tags: [samplers]
op: _sample_multinomial
axes: {get_prob: [false, true], shape: [[5000], [1]]}
params: {shape: "${shape}", get_prob: "${get_prob}"}
inputs: {data: [3, 4]}
modes: [executor, imperative]
phases: [inference]
---
name: shuffle
tags: [samplers]
op: _shuffle
axes: {shape: [[2000], [1000, 2], [1]]}
inputs: {data: "${shape}"}
modes: [executor, imperative]
phases: [inference]
---
name: image-random
tags: [samplers]
op: ${'_image_random_' + use[0]}
axes:
  use:
    - [flip_left_right, {}]
    - [flip_top_bottom, {}]
    - [brightness, {min_factor: 0.5, max_factor: 0.9}]
    - [contrast, {min_factor: 1.1, max_factor: 1.5}]
    - [saturation, {min_factor: 0.2, max_factor: 0.7}]
    - [lighting, {alpha_std: 0.1}]
  channels: [1, 3]
params: ${use[1]}
inputs: {data: [4, 5, "${channels}"]}
modes: [executor, imperative]
phases: [inference]
calls: 4
---
name: np-random-scalars
tags: [samplers, numpy]
op: ${use[0]}
axes:
  use:
    - [np.random.uniform, {low: -2, high: 3, size: [100, 200]}]
    - [np.random.uniform, {}]
    - [np.random.normal, {loc: -1, scale: 2.5, size: [20000]}]
    - [np.random.lognormal, {mean: 0.5, sigma: 0.5, size: [20000]}]
    - [np.random.gumbel, {loc: 1, scale: 2, size: [20000]}]
    - [np.random.logistic, {loc: 1, scale: 2, size: [20000]}]
    - [np.random.exponential, {scale: 3, size: [20000]}]
    - [np.random.rayleigh, {scale: 3, size: [20000]}]
    - [np.random.weibull, {a: 1.5, size: [20000]}]
    - [np.random.pareto, {a: 3, size: [20000]}]
    - [np.random.power, {a: 3, size: [20000]}]
    - [np.random.gamma, {shape: 0.5, scale: 2, size: [20000]}]
    - [np.random.beta, {a: 2, b: 5, size: [20000]}]
    - [np.random.chisquare, {df: 3, size: [20000]}]
    - [np.random.rand, {size: [100, 200]}]
    - [np.random.randn, {size: [100, 200]}]
    - [np.random.randint, {low: -3, high: 4, size: [20000]}]
    - [np.random.choice, {a: 7, size: [20000]}]
    - [np.random.choice, {a: 4000, size: [2000], replace: false}]
    - [np.random.multinomial, {n: 10, pvals: [0.2, 0.5, 0.3], size: [5000]}]
    - [npx.random.bernoulli, {prob: 0.3, size: [20000]}]
    - [npx.random.bernoulli, {logit: 1.5, size: [20000]}]
    - [npx.random.normal_n, {loc: 1, scale: 2, batch_shape: [20000]}]
    - [npx.random.uniform_n, {low: 1, high: 2, batch_shape: [20000]}]
params: ${use[1]}
modes: [imperative, executor]
phases: [inference]
---
name: np-random-arrays
tags: [samplers, numpy]
op: ${use[0]}
axes:
  use:
    - [np.random.uniform, {low: [3], high: [1]}, {size: [5000, 3]}]
    - [np.random.normal, {loc: [3], scale: [3]}, {size: [5000, 3]}]
    - [np.random.normal, {scale: [3]}, {size: [5000, 3]}]
    - [np.random.lognormal, {mean: [3], sigma: {shape: [3], range: [0.2, 1]}}, {size: [5000, 3]}]
    - [np.random.gumbel, {loc: [3], scale: [3]}, {size: [5000, 3]}]
    - [np.random.logistic, {loc: [3], scale: [3]}, {size: [5000, 3]}]
    - [np.random.exponential, {scale: [3]}, {size: [5000, 3]}]
    - [np.random.rayleigh, {scale: [3]}, {size: [5000, 3]}]
    - [np.random.weibull, {a: [3]}, {size: [5000, 3]}]
    - [np.random.pareto, {a: {shape: [3], range: [3, 5]}}, {size: [5000, 3]}]
    - [np.random.power, {a: [3]}, {size: [5000, 3]}]
    - [np.random.gamma, {shape: [3], scale: [3]}, {size: [5000, 3]}]
    - [np.random.beta, {a: [3], b: [3]}, {size: [5000, 3]}]
    - [np.random.chisquare, {df: [3]}, {size: [5000, 3]}]
    - [np.random.choice, {a: [5], p: [5]}, {size: [20000]}]
    - [np.random.multivariate_normal, {mean: [3], cov: [3, 3]}, {size: [5000]}]
    - [npx.random.bernoulli, {prob: [3]}, {size: [5000, 3]}]
    - [npx.random.normal_n, {loc: [3], scale: [3]}, {batch_shape: [5000]}]
    - [npx.random.uniform_n, {low: [3], high: [3]}, {batch_shape: [5000]}]
inputs: ${use[1]}
params: ${use[2]}
grad_req: [write]
modes: [imperative, hybrid]
