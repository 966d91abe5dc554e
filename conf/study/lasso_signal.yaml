defaults:
  - override /scenario: sparse_linear
  - override /methods: [naive, polyhedral, full_model, data_splitting, randomised_splitting, scheffe]

about: >-
  Five signals in a correlated design grow from nothing to eight standard errors. The valid
  methods keep their level throughout, and their intervals are longer than the naive ones.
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
