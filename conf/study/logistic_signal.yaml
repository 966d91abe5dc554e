defaults:
  - override /scenario: sparse_logistic
  - override /methods: [polyhedral]

about: >-
  As five logistic coefficients grow from nothing to 1.34, polyhedral intervals around Firth's
  estimate keep their level, and those around the one-step estimator fall to 13%.
replications: 2000
alpha: 0.1
penalty: 1.0
scenario:
  signals: 5
methods:
  polyhedral:
    _about_: {label: "Firth's estimate"}
  one_step:
    use: polyhedral
    estimator: one_step
    _about_: {label: One step}
sweep:
  scenario.strength: [0, 6, 15, 22, 30]
expect:
  - {method: one_step, where: {scenario.strength: [15, 22, 30]}, of: [guarantee, pivots]}
figures:
  - {plot: coverage, x_label: "Each coefficient, times the square root of n"}
  - {plot: length, x_label: "Each coefficient, times the square root of n"}
