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
figures:
  - plot: distribution
    measure: fdr
    where: {scenario.outlier_variance: 2}
    x_label: FDR given the calibration set
    caption: Outliers have variance 2.
  - {plot: measure, measure: power}
  - {plot: distribution, measure: false_positive_rate, where: {scenario.outlier_variance: 2}}
  - {plot: measure, measure: validity, reference: 0.95, y_label: Share of valid calibration sets}
  - {plot: curve, curve: null_cdf, where: {scenario.outlier_variance: 2}, log_x: true, log_y: true}
