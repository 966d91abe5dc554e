_target_: sklearn.ensemble.IsolationForest
n_estimators: 100
_about_:
  summary: Isolation forest of 100 trees, for outlier scores.
