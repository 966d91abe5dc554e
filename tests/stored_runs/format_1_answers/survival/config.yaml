study: null
scenario:
  _target_: simstudy.scenarios.survival.survival_univariate
  n: 200
  n_test: 10
  heteroscedastic: false
  censoring_rate: 0.4
methods:
  conformal_survival:
    _target_: simstudy.methods.survival.entries.conformal_survival
    c0: null
    censoring_weights: known
    survival_learner:
      _target_: simstudy.methods.survival.lognormal.LogNormalSurvival
      ridge: null
    censoring_learner:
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
output: survival
report: false
zip: []
exclude: []
about: ''
expect: []
published: []
figures: []
