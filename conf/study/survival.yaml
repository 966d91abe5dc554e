defaults:
  - override /scenario: survival_univariate
  - override /methods:
      - conformal_survival
      - conformal_survival_estimated
      - conformal_survival_unweighted
      - conformal_survival_oracle
      - survival_naive

about: >-
  Under heavy censoring, conformal survival bounds cover at the nominal level and are several times
  higher than those of CQR on the censored times.
replications: 300
alpha: 0.1
methods:
  # A linear model suffices for these designs.
  conformal_survival_estimated: {censoring_learner: logistic}
  conformal_survival_oracle: {c0: 2}
sweep:
  scenario: [survival_univariate, survival_dependent]
expect:
  - {method: conformal_survival_unweighted, where: {scenario: survival_dependent}, optional: true}
figures:
  - plot: example
    methods: [conformal_survival, survival_naive]
    where: {scenario: survival_univariate}
    y_label: Survival time
  - {plot: measure, measure: mean_bound, y_label: Mean lower bound}
