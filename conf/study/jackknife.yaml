defaults:
  - override /scenario: linear_prediction
  - override /methods: [in_sample, jackknife, jackknife_plus, jackknife_minmax, cv_plus, split]

about: Where least squares is unstable, at p = n, the jackknife covers about half of the time while jackknife+ holds.
replications: 300
alpha: 0.1
learner: {use: least_squares, intercept: false}
scenario:
  n: 100
sweep:
  scenario.p: [5, 20, 50, 80, 90, 100, 110, 130, 200]
expect:
  - {method: in_sample, where: {scenario.p: [20, 50, 80, 90, 100, 110, 130, 200]}}
  - {method: in_sample, where: {scenario.p: 5}, optional: true}
  - {method: jackknife, where: {scenario.p: [100, 110]}}
  - {method: jackknife, where: {scenario.p: [90, 130]}, optional: true}
figures:
  - {plot: coverage, log_x: false}
  - {plot: measure, measure: length_median, log_x: false, log_y: true}
  - {plot: relative_length, reference: jackknife_plus, log_y: true, width: double}
  - {plot: example, where: {scenario.p: 100}}
