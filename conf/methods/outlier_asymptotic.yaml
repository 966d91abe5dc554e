outlier_asymptotic:
  _target_: simstudy.methods.outliers.entries.conditional
  adjustment: asymptotic
  _about_:
    label: Asymptotic
    summary: Calibration-conditional p-values from the limit law of the standardised empirical process.
    guarantee: For a share of about 1 - delta of calibration sets, the p-values are valid given that set.
    assumptions: Clean rows and inliers are independent draws from one distribution. The calibration set is large.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
