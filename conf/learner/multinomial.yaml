_target_: simstudy.methods.classification.probabilities.Multinomial
_about_:
  summary: Logistic regression for any number of classes, the default classifier for label sets.
