defaults:
  - override /scenario: treatment
  - override /methods: [counterfactual_oracle, counterfactual_oracle_unweighted]

about: >-
  Intervals for Y(1) that are calibrated on the treated cover other populations only when weighted,
  even around the true mean.
replications: 1000
alpha: 0.05
scenario:
  n: 500
sweep:
  scenario.population: [treated, everyone, controls]
expect:
  - {method: counterfactual_oracle_unweighted, where: {scenario.population: everyone}}
  - {method: counterfactual_oracle_unweighted, where: {scenario.population: controls}}
figures:
  - {plot: coverage, x: scenario.population}
