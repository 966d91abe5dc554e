defaults:
  - override /scenario: lei_settings
  - override /methods: [split]

about: With 200 rows and 2000 features, split conformal covers at every LASSO penalty; the penalty decides only the length.
replications: 120
alpha: 0.1
learner: lasso
scenario:
  n: 200
  p: 2000
  signals: 5
  magnitude: 8
sweep:
  scenario.setting: [A, B, C]
  learner.penalty: [0.25, 1, 4, 6, 16, 64]
figures:
  - {plot: coverage, x_label: LASSO penalty, limits: [0.8, 1]}
  - {plot: length, x_label: LASSO penalty, share_y: false}
