weighted_estimated:
  _target_: simstudy.methods.conformal.entries.weighted_estimated
  _about_:
    label: Weighted, estimated
    summary: Split conformal under covariate shift, with a classifier's odds as weights.
    guarantee: Coverage of about 1 - alpha or more, as far as the estimated weights are right.
    assumptions: The law of Y given X does not shift, and the classifier's odds approach the likelihood ratio.
    source: Tibshirani, Barber, Candes and Ramdas (2019).
