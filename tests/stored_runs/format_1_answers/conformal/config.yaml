study: null
scenario:
  _target_: simstudy.scenarios.heteroscedastic.heteroscedastic
  n: 40
  p: 1
  n_test: 10
  noise: normal
  df: 3.0
methods:
  split:
    _target_: simstudy.methods.conformal.holdout.split
    learner:
      _target_: simstudy.methods.learners.linear.Ridge
      penalty: 1.0
      intercept: true
    train_share: 0.5
  locally_weighted:
    _target_: simstudy.methods.conformal.holdout.locally_weighted
    learner:
      _target_: simstudy.methods.learners.linear.Ridge
      penalty: 1.0
      intercept: true
    scale_learner: null
    scale_floor: null
    train_share: 0.5
  jackknife_plus:
    _target_: simstudy.methods.conformal.jackknives.jackknife
    learner:
      _target_: simstudy.methods.learners.linear.Ridge
      penalty: 1.0
      intercept: true
    variant: plus
    closed_form: true
alpha: 0.1
seed: 0
sweep: {}
replications: 6
precision: null
workers: 1
runner:
  kind: local
  address: null
timeout: null
memory_gb: 8.0
share: true
output: conformal
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
