conformal_survival_estimated:
  _target_: simstudy.methods.survival.entries.conformal_survival
  censoring_weights: estimated
  _about_:
    label: Conformal, estimated
    summary: Lower bound on a survival time, with censoring weights that a classifier estimates.
    guarantee: Coverage of about 1 - alpha or more, as far as the estimated weights are right.
    assumptions: Independent rows, C seen for every row, and T independent of C given X; the classifier
      approaches P(C >= c0 | x).
    source: Candes, Lei and Ren (2021).
