study: null
scenario:
  _target_: __main__.sample
  n: 6
methods:
  student:
    _target_: __main__.student
  normal:
    _target_: __main__.normal
  median:
    _target_: __main__.median
  annotated:
    _target_: __main__.annotated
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
output: estimates
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
