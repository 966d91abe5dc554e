sup_norm:
  _target_: simstudy.methods.functional.entries.sup_norm
  _about_:
    label: Sup-norm
    summary: A band about the mean of half of the curves, whose width follows their pointwise spread.
    guarantee: The band holds the next curve with probability at least 1 - alpha; with m calibrating curves and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: The curves are exchangeable and share one grid.
    source: Diquigiovanni, Fontana and Vantini (2021).
