locally_weighted:
  _target_: simstudy.methods.conformal.entries.locally_weighted
  _about_:
    label: Locally weighted
    summary: Split conformal with residuals divided by a fitted local spread.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
