_target_: simstudy.scenarios.positive_scores.positive_scores
_about_:
  summary: Independent positive values, from which to bound one more.
