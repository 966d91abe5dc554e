l2_full:
  _target_: simstudy.methods.functional.entries.l2_full
  _about_:
    label: L2, full
    summary: Full conformal prediction with the L2 distance from the augmented mean, and a band around that set.
    guarantee: The set holds the next curve with probability at least 1 - alpha; with m calibrating curves and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: The curves are exchangeable and share one grid.
    source: Li (2023), Review of Conformal+methodology.
