split:
  _target_: simstudy.methods.conformal.entries.split
  _about_:
    label: Split
    summary: Split conformal prediction. It is a fit to half of the rows, plus or minus a quantile of the other half's absolute residuals.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
