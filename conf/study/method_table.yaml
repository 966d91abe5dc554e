defaults:
  - override /scenario: linear_prediction
  - override /methods: [split, jackknife, jackknife_plus, jackknife_minmax, cv_plus, full]

about: Each method's guarantee, measured coverage and number of fits, with no closed forms and nothing shared.
replications: 200
alpha: 0.1
share: false
closed_form: false
scenario:
  n: 100
  p: 20
  n_test: 10
figures:
  - {plot: coverage, bounds: true}
  - {plot: measure, measure: fits, y_label: Model fits per replication}
