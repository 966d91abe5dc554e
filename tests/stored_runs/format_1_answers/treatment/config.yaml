study: null
scenario:
  _target_: simstudy.scenarios.treatment.treatment
  n: 120
  p: 2
  n_test: 10
  population: everyone
  correlation: 0.0
  heteroscedastic: true
  control: zero
  noise_correlation: 0.0
methods:
  counterfactual:
    _target_: simstudy.methods.treatment.entries.counterfactual
    arm: 1
    propensity: known
    quantile_learner:
      _target_: simstudy.methods.learners.quantiles.BoostedQuantiles
      trees: 200
      learning_rate: 0.1
      leaves: 4
      leaf_size: null
    propensity_learner:
      _target_: simstudy.methods.learners.classifiers.Logistic
      shrink: true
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
output: treatment
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
