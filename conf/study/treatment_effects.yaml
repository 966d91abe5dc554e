defaults:
  - override /scenario: treatment
  - override /methods:
      - counterfactual
      - counterfactual_estimated
      - ite_seen
      - ite_naive
      - ite_nested_inexact
      - ite_nested_exact

about: >-
  Weighting by the propensity gives valid intervals for a counterfactual and for the individual
  effect, whose length grows as less of the unit is seen.
replications: 60
alpha: 0.05
sweep:
  scenario.control: [zero, random]
expect:
  - {method: ite_nested_inexact, optional: true}
figures:
  - {plot: coverage, labels: &words {zero: Y(0) = 0, random: Y(0) random}}
  - {plot: length, labels: *words}
