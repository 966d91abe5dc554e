outlier_monte_carlo:
  _target_: simstudy.methods.outliers.entries.conditional
  adjustment: monte_carlo
  _about_:
    label: Monte Carlo
    summary: Calibration-conditional p-values from the smaller of the Simes and asymptotic bounds, tuned by its exact chance of holding.
    guarantee: For a share of at least 1 - delta of calibration sets, the p-values are valid given that set.
    assumptions: Clean rows and inliers are independent draws from one distribution.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
