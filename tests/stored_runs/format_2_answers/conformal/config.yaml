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
    _target_: simstudy.methods.conformal.entries.split
    learner:
      _target_: simstudy.methods.learners.linear.Ridge
      penalty: 1.0
      intercept: true
    train_share: 0.5
    groups: null
  jackknife:
    _target_: simstudy.methods.conformal.entries.jackknife
    learner:
      _target_: simstudy.methods.learners.linear.Ridge
      penalty: 1.0
      intercept: true
    variant: plain
    closed_form: true
alpha: 0.05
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
output: format_2_answers/conformal
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
