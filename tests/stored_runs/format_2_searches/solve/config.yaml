study: null
scenario:
  _target_: __main__.shifted
  n: 34
  effect: 0.5
methods:
  t_test:
    _target_: __main__.t_test
alpha: 0.05
seed: 0
sweep:
  n:
  - 34
replications: 100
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
