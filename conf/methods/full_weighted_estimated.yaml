full_weighted_estimated:
  _target_: simstudy.methods.conformal.entries.full_weighted_estimated
  _about_:
    label: Full, estimated weights
    summary: Full conformal with rows weighted by a classifier's odds of being a test point.
    guarantee: Coverage of about 1 - alpha or more.
    assumptions: Independent rows; only the law of X shifts, and the classifier estimates the ratio well.
    source: Tibshirani, Barber, Candes and Ramdas (2019).
