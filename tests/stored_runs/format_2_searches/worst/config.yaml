study: null
scenario:
  _target_: simstudy.scenarios.prediction.positive_scores
  n: 5
methods:
  empirical_bound:
    _target_: simstudy.methods.conformal.entries.empirical_bound
alpha: 0.05
seed: 0
sweep:
  n:
  - 5
replications: 240
precision: null
workers: 1
runner:
  kind: local
  address: null
timeout: null
memory_gb: 8.0
share: true
output: null
independent_cells: false
shard: null
report: false
zip:
- - n
exclude: []
about: ''
expect: []
published: []
figures: []
