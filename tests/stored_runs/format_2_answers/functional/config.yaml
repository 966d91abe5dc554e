study: null
scenario:
  _target_: simstudy.scenarios.unlabelled.harmonic_curves
  n: 40
  n_test: 3
  points: 100
  correlation: 0.6
methods:
  sup_norm:
    _target_: simstudy.methods.functional.entries.sup_norm
    modulation: sd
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
output: format_2_answers/functional
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
