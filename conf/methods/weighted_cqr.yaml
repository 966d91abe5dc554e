weighted_cqr:
  _target_: simstudy.methods.conformal.entries.weighted
  score: cqr
  _about_:
    label: Weighted CQR
    summary: CQR under covariate shift, with the true likelihood ratio as weights.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: The law of Y given X does not shift, and the likelihood ratio of X is known.
    source: Tibshirani, Barber, Candes and Ramdas (2019).
