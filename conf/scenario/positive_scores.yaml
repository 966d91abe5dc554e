_target_: simstudy.scenarios.prediction.positive_scores
_about_:
  summary: Independent positive values, from which to bound one more.
