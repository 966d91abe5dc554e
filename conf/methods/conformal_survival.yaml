conformal_survival:
  _target_: simstudy.methods.survival.entries.conformal_survival
  _about_:
    label: Conformal survival
    summary: Lower bound on a survival time, calibrated on the rows followed up to c0 with the
      true censoring weights.
    guarantee: T and min(T, c0) are each covered with probability at least 1 - alpha.
    assumptions: Independent rows, C seen for every row, and T independent of C given X; P(C >=
      c0 | x) is known.
    source: Candes, Lei and Ren (2021).
