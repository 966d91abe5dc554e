study: null
scenario:
  _target_: simstudy.scenarios.online.stream
  shift: jumping
  n: 40
  steps: 120
  p: 1
methods:
  aci:
    _target_: simstudy.methods.online.entries.aci
    learner:
      _target_: simstudy.methods.learners.linear.LeastSquares
      intercept: true
    train_share: 0.5
    sliding: true
    gamma: 0.005
  fixed_level:
    _target_: simstudy.methods.online.entries.fixed_level
    learner:
      _target_: simstudy.methods.learners.linear.LeastSquares
      intercept: true
    train_share: 0.5
    sliding: true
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
output: online
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
