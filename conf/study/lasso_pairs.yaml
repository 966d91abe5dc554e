defaults:
  - override /scenario: sparse_linear
  - override /methods: [polyhedral, pairs]

about: >-
  When the noise is the first column times a standard normal, intervals that assume a constant
  variance undercover, and the sandwich covariance mends them.
replications: 10000
alpha: 0.1
penalty: 1.5
sigma: 1.0
small_sample: false
scenario:
  n: 500
  p: 10
  signals: 0
  heteroscedasticity: 1
expect:
  - {method: polyhedral, of: [guarantee, pivots]}
figures:
  - {plot: coverage}
  - {plot: pivot_difference}
