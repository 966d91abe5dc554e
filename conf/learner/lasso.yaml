_target_: simstudy.methods.learners.lasso.Lasso
_about_:
  summary: The LASSO at a fixed penalty, with an unpenalised intercept.
