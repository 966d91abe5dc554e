conformal_survival_unweighted:
  _target_: simstudy.methods.survival.entries.conformal_survival
  censoring_weights: ignored
  _about_:
    label: Conformal, unweighted
    summary: Lower bound on a survival time, calibrated on the rows followed up to c0 as if they were a random sample.
    guarantee: None when censoring depends on X.
    assumptions: Independent rows, C seen for every row, and T independent of C given X; C is
      independent of X.
    source: Candes, Lei and Ren (2021).
