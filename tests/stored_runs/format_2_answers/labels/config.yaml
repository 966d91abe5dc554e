study: null
scenario:
  _target_: simstudy.scenarios.classification.imbalanced_classes
  n: 200
  n_test: 10
  classes: 3
  p: 4
  imbalance: 10.0
  separation: 2.0
methods:
  aps:
    _target_: simstudy.methods.classification.entries.aps
    randomised: true
    learner:
      _target_: simstudy.methods.classification.probabilities.Multinomial
    by_class: false
    groups: null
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
output: format_2_answers/labels
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
