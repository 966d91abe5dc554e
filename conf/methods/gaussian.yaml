gaussian:
  _target_: simstudy.methods.conformal.entries.gaussian
  _about_:
    label: Gaussian linear model
    summary: The t prediction interval of least squares.
    guarantee: Coverage of 1 - alpha at every x. Only a shortfall counts as a violation.
    assumptions: A linear mean and independent Gaussian noise of constant variance.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
