defaults:
  - override /scenario: sparse_linear
  - override /methods: [polyhedral, sign_marginalised, hybrid, carving, randomised_splitting,
      data_splitting, posi, scheffe, pairs, full_model, polyhedral_full_target]

about: >-
  Each valid method's median length is set against the number of the five signals that it selects.
  Among the methods that hold back information from the selection, carving has the shortest
  intervals. Among those that run the LASSO on all the data, the hybrid has.
replications: 2000
alpha: 0.1
scenario:
  design: ar1
  fixed_design: true
selection_share: 0.8
methods:
  carving_full_target:
    use: carving
    given: variable
    _about_: {label: "Carving, full target"}
sweep:
  penalty: [1.0, 1.5, 2.0]
figures:
  - plot: tradeoff
    measure: length_median
    against: signals_found
    methods: [polyhedral, sign_marginalised, hybrid, carving, randomised_splitting, data_splitting,
      posi, scheffe, pairs]
    caption: The selected model's coefficients.
  - plot: tradeoff
    name: full_target
    measure: length_median
    against: signals_found
    methods: [polyhedral_full_target, full_model, carving_full_target]
    caption: The selected variables' coefficients in the full model.
