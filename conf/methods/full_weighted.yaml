full_weighted:
  _target_: simstudy.methods.conformal.entries.full_weighted
  _about_:
    label: Full, true weights
    summary: Full conformal with rows weighted by the scenario's likelihood ratio.
    guarantee: Coverage of at least 1 - alpha. Approximate for the search.
    assumptions: Independent rows; only the law of X shifts, by the known ratio.
    source: Tibshirani, Barber, Candes and Ramdas (2019).
