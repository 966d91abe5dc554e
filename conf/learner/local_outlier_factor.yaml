_target_: sklearn.neighbors.LocalOutlierFactor
novelty: true
_about_:
  summary: Local outlier factor with 20 neighbours, for outlier scores.
