study: null
scenario:
  _target_: __main__.shifted
  n: 10
  effect: 0.0
methods:
  t_test:
    _target_: __main__.t_test
alpha: 0.05
seed: 0
sweep:
  effect:
  - 0.0
  - 0.5
replications: 20
precision: null
workers: 1
runner:
  kind: local
  address: null
timeout: null
memory_gb: 8.0
share: true
output: format_2_answers/one_test
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
