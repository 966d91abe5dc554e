empirical_bound:
  _target_: simstudy.methods.conformal.entries.empirical_bound
  _about_:
    label: Empirical quantile
    summary: The interval from zero to the plain empirical 1 - alpha quantile of m positive values.
    guarantee: None. Without ties it covers ceil(m (1 - alpha))/(m + 1).
    assumptions: The values and the next one are exchangeable, and m is large.
    source: Li (2023), Review of Conformal+methodology.
