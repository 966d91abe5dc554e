study: null
scenario:
  _target_: __main__.groups
  n: 10
  effect: 0.5
methods:
  student:
    _target_: __main__.student
alpha: 0.05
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
output: format_2_answers/parameters
independent_cells: false
shard: null
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
