defaults:
  - override /scenario: sparse_logistic
  - override /methods: [naive, polyhedral]

about: >-
  Polyhedral intervals for the one-step estimator after a logistic LASSO, when y is a fair coin.
replications: 10000
alpha: 0.1
penalty: 1.0
estimator: one_step
expect:
  - {method: naive, of: [guarantee, pivots]}
published:
  - {method: polyhedral, measure: coverage, value: 0.9234, se: 0.021, source: "Taylor (2020), 100 replications"}
figures:
  - {plot: pivots}
  - {plot: coverage}
