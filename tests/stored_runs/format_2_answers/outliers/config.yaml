study: null
scenario:
  _target_: simstudy.scenarios.unlabelled.outlier_mixture
  n: 100
  p: 2
  n_test: 20
  test_sets: 1
  outlier_share: 0.1
  outlier_variance: 2.5
  centres: 50
methods:
  outlier_marginal:
    _target_: simstudy.methods.outliers.entries.marginal
    learner:
      _target_: sklearn.svm._classes.OneClassSVM
      gamma: 0.1
      nu: 0.004
    procedure: bh
    train_share: 0.5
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
output: format_2_answers/outliers
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
