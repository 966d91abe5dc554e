defaults:
  - override /scenario: table
  - override /methods: [split, weighted, weighted_estimated]

about: On the UCI airfoil data, given as scenario.path, a tilted test set breaks split conformal, and true or estimated weights mend it.
replications: 10000
alpha: 0.1
methods:
  # The published numbers come from a linear logistic model.
  weighted_estimated: {weight_learner: logistic}
scenario:
  # Column 1 is the frequency, and column 5 the suction side's displacement thickness.
  log_columns: [1, 5]
  tilt: {"1": -1.0, "5": 1.0}
  n_test: 188
expect:
  - {method: split, of: [guarantee, pivots]}
published:
  - {method: split, measure: coverage, value: 0.8220, se: 0.0006, source: "Tibshirani et al. (2019), 5000 runs"}
  - {method: weighted, measure: coverage, value: 0.9086, se: 0.0006, source: "Tibshirani et al. (2019), 5000 runs"}
  - {method: weighted_estimated, measure: coverage, value: 0.9102, se: 0.0005, source: "Tibshirani et al. (2019), 5000 runs"}
figures:
  - plot: distribution
    caption: "Data: Airfoil Self-Noise, by Brooks, Pope and Marcolini (1989), UCI Machine Learning Repository."
  - {plot: length}
