_target_: simstudy.methods.learners.flexible.FlexibleLogistic
_about_:
  summary: Logistic regression that adds the squares, products and curves that the data call for; the default for estimated weights.
