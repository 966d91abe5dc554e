_target_: simstudy.methods.learners.quantiles.BoostedQuantiles
_about_:
  summary: Quantile regression by LightGBM's boosted trees.
