outlier_marginal:
  _target_: simstudy.methods.outliers.entries.marginal
  _about_:
    label: Marginal
    summary: Conformal p-values from a one-class model, with Benjamini-Hochberg.
    guarantee: The false discovery rate is at most alpha on average over calibration sets.
    assumptions: Clean rows and inliers are independent draws from one distribution.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
