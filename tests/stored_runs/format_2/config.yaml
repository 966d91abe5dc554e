study: null
scenario:
  _target_: __main__.sample
  n: 5
methods:
  fragile:
    _target_: __main__.fragile
  extremes:
    _target_: __main__.extremes
alpha: 0.2
seed: 0
sweep:
  n:
  - 5
  - 9
replications: 20
precision: null
workers: 1
runner:
  kind: local
  address: null
timeout: null
memory_gb: 8.0
share: true
output: format_2
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
