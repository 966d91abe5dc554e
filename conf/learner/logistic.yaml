_target_: simstudy.methods.learners.classifiers.Logistic
_about_:
  summary: Logistic regression that shrinks its slopes, a classifier; `shrink=false` is maximum likelihood.
