super_oracle:
  _target_: simstudy.methods.conformal.entries.super_oracle
  _about_:
    label: Super oracle
    summary: The true regression function, plus or minus the 1 - alpha quantile of the absolute noise.
    guarantee: Coverage of 1 - alpha, up to the error of a fresh sample of features.
    assumptions: The scenario gives the law of Y given X and a sampler of test points.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
