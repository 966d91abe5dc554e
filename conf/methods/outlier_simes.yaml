outlier_simes:
  _target_: simstudy.methods.outliers.entries.conditional
  adjustment: simes
  _about_:
    label: Simes
    summary: Calibration-conditional p-values from the generalised Simes inequality, which is tight for small p-values.
    guarantee: For a share of at least 1 - delta of calibration sets, the p-values are valid given that set.
    assumptions: Clean rows and inliers are independent draws from one distribution.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
