_target_: simstudy.scenarios.sparse_regression.lasso_null
_about_:
  summary: Independent standard normal X and y, with sigma known to be 1. Every target is 0.
