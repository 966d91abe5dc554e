defaults:
  - override /scenario: sparse_linear
  - override /methods: [naive, polyhedral, full_model, data_splitting, randomised_splitting, scheffe]

about: >-
  What each valid method pays in length as five signals in a correlated design grow from nothing
  to eight standard errors.
replications: 4000
alpha: 0.1
penalty: 1.5
scenario:
  design: ar1
  correlation: 0.3
sweep:
  scenario.strength: [0, 2, 4, 8]
expect:
  - {method: naive, of: [guarantee, pivots]}
figures:
  - {plot: length, x_label: "Signal strength, in standard errors"}
  - {plot: coverage, x_label: "Signal strength, in standard errors"}
