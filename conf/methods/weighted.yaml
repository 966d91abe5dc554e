weighted:
  _target_: simstudy.methods.conformal.entries.weighted
  _about_:
    label: Weighted
    summary: Split conformal under covariate shift, with the true likelihood ratio as weights.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: The law of Y given X does not shift, and the likelihood ratio of X is known.
    source: Tibshirani, Barber, Candes and Ramdas (2019).
