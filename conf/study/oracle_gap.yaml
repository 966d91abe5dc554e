defaults:
  - override /scenario: linear_prediction
  - override /methods: [split_against_oracle, cqr, regular_oracle]

about: Split conformal and CQR approach the oracle bands like 1/sqrt(n), and the two oracles approach each other like 1/n.
replications: 200
alpha: 0.1
quantile_learner: quantile_linear
scenario:
  p: 5
sweep:
  scenario.n: [200, 400, 800, 1600, 3200, 6400]
figures:
  - {plot: measure, measure: oracle_difference, rate: true, methods: [split_against_oracle, cqr]}
  - {plot: measure, measure: super_oracle_gap, rate: true, y_label: Gap in length between the oracles}
  - {plot: measure, measure: regular_oracle_gap, rate: true, y_label: Gap in length to the regular oracle}
  - {plot: measure, measure: estimation_error, rate: true, y_label: Mean squared error of the fit}
