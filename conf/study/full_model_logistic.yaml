defaults:
  - override /scenario: sparse_logistic
  - override /methods: [full_model, polyhedral_full_target]

about: >-
  Full-model intervals after a logistic LASSO with an intercept and a Pearson dispersion are about
  as long as naive ones.
replications: 10000
alpha: 0.1
penalty: 1.0
estimator: one_step
intercept: true
sigma: estimate
scenario:
  base_rate: 0.6
published:
  - {method: full_model, measure: coverage, value: 0.892, se: 0.0214, source: "Taylor (2020), 100 replications"}
figures:
  - {plot: length_over_naive}
  - {plot: pivots}
