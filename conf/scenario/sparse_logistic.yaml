_target_: simstudy.scenarios.sparse_regression.sparse_logistic
_about_:
  summary: A binary response with a few signals, or none, in a Gaussian design.
_settings_:
  family: logistic
  penalty: 1.0
