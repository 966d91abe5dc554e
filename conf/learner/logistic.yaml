_target_: simstudy.methods.learners.classifiers.Logistic
_about_:
  summary: Linear logistic regression that shrinks its slopes, a classifier; `shrink=false` is maximum likelihood.
