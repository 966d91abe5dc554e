# @package _global_
defaults:
  - override /scenario: outlier_mixture
  - override /methods:
      - outlier_marginal
      - outlier_storey
      - outlier_simes
      - outlier_dkwm
      - outlier_asymptotic
      - outlier_monte_carlo

about: >-
  Marginal conformal p-values control the false discovery rate on average but not for every
  calibration set. Calibration-conditional ones are valid for 95% of them, at some cost in power.
replications: 100
alpha: 0.1
learner: one_class_svm
sweep:
  scenario.outlier_variance: [1.5, 2, 2.5]
