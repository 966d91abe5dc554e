study: null
scenario:
  _target_: simstudy.scenarios.positive_scores.positive_scores
  n: 20
methods:
  rank_bound:
    _target_: simstudy.methods.conformal.baselines.rank_bound
  empirical_bound:
    _target_: simstudy.methods.conformal.baselines.empirical_bound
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
output: ranks
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
