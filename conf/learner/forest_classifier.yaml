_target_: sklearn.ensemble.RandomForestClassifier
min_samples_leaf: 20
_about_:
  summary: Random forest classifier of 100 trees.
