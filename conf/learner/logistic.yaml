_target_: simstudy.methods.learners.classifiers.Logistic
_about_:
  summary: Unpenalised logistic regression, a classifier.
