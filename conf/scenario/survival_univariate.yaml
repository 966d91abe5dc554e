_target_: simstudy.scenarios.survival.survival_univariate
_about_:
  summary: Log-normal survival times with one feature, 87% censored (Candes, Lei and Ren, 2021).
