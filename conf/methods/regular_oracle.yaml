regular_oracle:
  _target_: simstudy.methods.conformal.entries.regular_oracle
  _about_:
    label: Regular oracle
    summary: A fit to all rows, plus or minus the true 1 - alpha quantile of its absolute error.
    guarantee: Coverage of 1 - alpha, up to the error of a fresh sample of features.
    assumptions: The scenario gives the law of Y given X and a sampler of test points.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
