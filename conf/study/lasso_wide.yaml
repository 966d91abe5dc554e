defaults:
  - override /scenario: sparse_linear
  - override /methods: [naive, polyhedral, sign_marginalised, data_splitting, randomised_splitting]

about: >-
  With five times as many columns as rows and a known sigma, the conditional and the splitting
  intervals stay exact.
replications: 3000
alpha: 0.1
penalty: 3.0
scenario:
  n: 200
  p: 1000
  strength: 5
expect:
  - {method: naive, of: [guarantee, pivots]}
figures:
  - {plot: coverage}
  - {plot: length}
