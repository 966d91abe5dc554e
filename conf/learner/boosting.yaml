_target_: sklearn.ensemble.HistGradientBoostingRegressor
_about_:
  summary: Gradient-boosted trees.
