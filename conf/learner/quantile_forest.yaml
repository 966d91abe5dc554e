_target_: simstudy.methods.learners.quantiles.ForestQuantiles
_about_:
  summary: Quantile regression forest.
