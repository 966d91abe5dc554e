_target_: simstudy.scenarios.survival.survival_multivariate
_about_:
  summary: Log-normal survival times with 100 features and a nonlinear mean (Candes, Lei and Ren,
    2021).
