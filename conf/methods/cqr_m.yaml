cqr_m:
  _target_: simstudy.methods.conformal.entries.cqr
  variant: m
  _about_:
    label: CQR-m
    summary: CQR with each side corrected in proportion to its distance from the median.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Sesia and Candes (2020).
