_target_: sklearn.ensemble.RandomForestRegressor
min_samples_leaf: 5
_about_:
  summary: Random forest of 100 trees.
