defaults:
  - override /scenario: sparse_linear
  - override /methods: [polyhedral, sign_marginalised, hybrid, carving, randomised_splitting,
      data_splitting, posi, scheffe, pairs, full_model, polyhedral_full_target]

about: >-
  The length of every valid interval, against the number of the five signals that its LASSO finds.
  Carving is the shortest of the methods that set information aside, and the hybrid of those that
  keep the LASSO on all the data.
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
