study: null
scenario:
  _target_: simstudy.scenarios.functional.harmonic_curves
  n: 30
  n_test: 5
  points: 10
  correlation: 0.6
methods:
  l2_split:
    _target_: simstudy.methods.functional.bands.l2_split
    train_share: 0.5
  sup_norm:
    _target_: simstudy.methods.functional.bands.sup_norm
    modulation: sd
    train_share: 0.5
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
output: functional
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
