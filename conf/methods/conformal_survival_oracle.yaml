conformal_survival_oracle:
  _target_: simstudy.methods.survival.entries.conformal_survival_oracle
  _about_:
    label: Conformal, true quantile
    summary: The conformal bound around the true quantile of T.
    guarantee: T and min(T, c0) are each covered with probability at least 1 - alpha.
    assumptions: Independent rows, C seen for every row, and T independent of C given X; P(C >=
      c0 | x) and the quantile are known.
    source: Candes, Lei and Ren (2021).
