study: null
scenario:
  _target_: simstudy.scenarios.sparse_regression.lasso_null
  n: 30
  p: 5
methods:
  naive:
    _target_: simstudy.methods.selective.entries.naive
    penalty: 0.8
    penalty_scale: sqrt_n
    family: gaussian
    intercept: false
    weights: null
  polyhedral:
    _target_: simstudy.methods.selective.entries.conditional
    variant: polyhedral
    penalty: 0.8
    penalty_scale: sqrt_n
    family: gaussian
    intercept: false
    weights: null
    sigma: null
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
output: selective
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
