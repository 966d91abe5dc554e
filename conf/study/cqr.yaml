defaults:
  - override /scenario: poisson_outliers
  - override /methods: [split, locally_weighted, cqr, cqr_r, cqr_m]

about: With skewed counts and rare outliers, CQR reaches the same coverage with shorter intervals.
replications: 50
alpha: 0.1
learner: {use: forest, min_samples_leaf: 40}
quantile_learner: quantile_forest
published:
  # One run with 1000 calibration scores; `se` is the standard deviation of such a run.
  # Their CQR length of 2.00 comes from tuning the two quantile levels, which `cqr` does not do.
  - {method: split, measure: coverage, value: 0.914, se: 0.01, source: "Romano et al. (2019), one run"}
  - {method: locally_weighted, measure: coverage, value: 0.917, se: 0.01, source: "Romano et al. (2019), one run"}
  - {method: cqr, measure: coverage, value: 0.911, se: 0.01, source: "Romano et al. (2019), one run"}
  - {method: split, measure: length_mean, value: 2.91, se: 0.24, source: "Romano et al. (2019), one run"}
  - {method: locally_weighted, measure: length_mean, value: 2.87, se: 0.36, source: "Romano et al. (2019), one run"}
figures:
  - {plot: example, methods: [split, locally_weighted, cqr]}
  - {plot: length}
  - {plot: distribution, methods: [split, locally_weighted, cqr]}
