defaults:
  - override /scenario: heteroscedastic
  - override /methods: [split, locally_weighted, cqr, quantile_oracle]

about: Every band covers on average, but only those that adapt their width cover along x, and they are shorter.
replications: 1000
alpha: 0.1
published:
  # One run with 500 calibration scores; `se` is the standard deviation of such a run.
  - {method: split, measure: coverage, value: 0.897, se: 0.014, source: "Lei et al. (2018), one run"}
  - {method: locally_weighted, measure: coverage, value: 0.899, se: 0.014, source: "Lei et al. (2018), one run"}
  - {method: split, measure: length_mean, value: 1.247, se: 0.075, source: "Lei et al. (2018), one run"}
  - {method: locally_weighted, measure: length_mean, value: 1.105, se: 0.06, source: "Lei et al. (2018), one run"}
figures:
  - {plot: example}
  - {plot: curve, curve: coverage_by_x}
  - {plot: curve, curve: length_by_x, log_y: false}
  - {plot: distribution, methods: [split, locally_weighted, cqr]}
