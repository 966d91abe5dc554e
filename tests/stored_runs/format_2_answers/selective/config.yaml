study: null
scenario:
  _target_: simstudy.scenarios.sparse_regression.lasso_null
  n: 20
  p: 8
methods:
  naive:
    _target_: simstudy.methods.selective.entries.naive
    penalty: 1.0
    penalty_scale: sqrt_n
    family: gaussian
    intercept: false
    standardize: false
    weights: null
  polyhedral:
    _target_: simstudy.methods.selective.entries.conditional
    variant: polyhedral
    estimator: firth
    penalty: 1.0
    penalty_scale: sqrt_n
    family: gaussian
    intercept: false
    standardize: false
    weights: null
    sigma: null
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
output: format_2_answers/selective
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
