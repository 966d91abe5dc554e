defaults:
  - override /scenario: covariate_shift
  - override /methods: [split, weighted, weighted_estimated]

about: When test points lean towards the noisy end, split conformal undercovers and weighting restores its level.
replications: 4000
alpha: 0.1
methods:
  # The lecture's model, which is the true one here.
  weighted_estimated: {weight_learner: logistic}
expect:
  - {method: split, of: [guarantee, pivots]}
figures:
  - {plot: distribution}
  - {plot: pivots}
