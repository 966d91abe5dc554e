study: null
scenario:
  _target_: __main__.shifted
methods:
  t_test:
    _target_: __main__.t_test
alpha: 0.2
seed: 0
sweep: {}
replications: 20
precision: null
workers: 1
runner:
  kind: local
  address: null
timeout: null
memory_gb: 8.0
share: true
output: one_test
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
