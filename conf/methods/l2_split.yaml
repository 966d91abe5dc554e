l2_split:
  _target_: simstudy.methods.functional.entries.l2_split
  _about_:
    label: L2, split
    summary: An L2 ball about the mean of half of the curves, with its envelope as the band.
    guarantee: The set holds the next curve with probability at least 1 - alpha; with m calibrating curves and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: The curves are exchangeable and share one grid.
    source: The split form of the score in Li (2023), Review of Conformal+methodology.
