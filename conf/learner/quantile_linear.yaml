_target_: simstudy.methods.learners.quantiles.LinearQuantiles
_about_:
  summary: Linear quantile regression.
