rank_bound:
  _target_: simstudy.methods.conformal.entries.rank_bound
  _about_:
    label: Conformal quantile
    summary: The interval from zero to the ceil((m + 1)(1 - alpha))-th smallest of m positive values.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: The values and the next one are exchangeable.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
