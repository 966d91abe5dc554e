outlier_storey:
  _target_: simstudy.methods.outliers.entries.marginal
  procedure: storey
  _about_:
    label: Marginal, Storey
    summary: Conformal p-values from a one-class model, with Storey's estimate of the share of inliers.
    guarantee: The false discovery rate is at most alpha on average over calibration sets.
    assumptions: Clean rows and inliers are independent draws from one distribution. Scores do not tie.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
