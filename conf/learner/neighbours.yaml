_target_: sklearn.neighbors.KNeighborsRegressor
_about_:
  summary: Mean of the five nearest neighbours.
