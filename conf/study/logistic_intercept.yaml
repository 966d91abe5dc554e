defaults:
  - override /scenario: sparse_logistic
  - override /methods: [naive, polyhedral]

about: >-
  The logistic LASSO with an unpenalised intercept, which is fitted but not scored, when y is 1
  with probability 0.6.
replications: 10000
alpha: 0.1
penalty: 1.0
estimator: one_step
intercept: true
scenario:
  base_rate: 0.6
expect:
  - {method: naive, of: [guarantee, pivots]}
published:
  - {method: polyhedral, measure: coverage, value: 0.9282, se: 0.0218, source: "Taylor (2020), 100 replications"}
figures:
  - {plot: pivots}
  - {plot: coverage}
