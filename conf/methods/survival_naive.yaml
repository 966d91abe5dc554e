survival_naive:
  _target_: simstudy.methods.survival.entries.survival_naive
  _about_:
    label: Naive CQR
    summary: One-sided CQR on the observed time min(T, C).
    guarantee: Coverage of T of at least 1 - alpha, and far more under heavy censoring.
    assumptions: Labelled rows and test points are exchangeable.
    source: Candes, Lei and Ren (2021).
