_target_: simstudy.methods.learners.linear.Ridge
_about_:
  summary: Ridge regression with an unpenalised intercept.
