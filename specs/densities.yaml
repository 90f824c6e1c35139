# Probability densities, with the gradients of their parameters and samples.

name: density
tags: [dense]
op: ${'_random_pdf_' + law}
axes:
  law: [uniform, normal, gamma, exponential, poisson, negative_binomial, generalized_negative_binomial, dirichlet]
  is_log: [false, true]
params: {is_log: "${is_log}"}
inputs: {sample: [3, 4]}
modes: [executor, imperative]
dtypes: [float32, float64]
