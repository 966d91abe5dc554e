_target_: simstudy.scenarios.unlabelled.outlier_mixture
_settings_:
  learner: isolation_forest
_about_:
  summary: A Gaussian mixture, and several test sets in which some points have a larger variance.
  source: Bates, Candes, Lei, Romano and Sesia (2021).
