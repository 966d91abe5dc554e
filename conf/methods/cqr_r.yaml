cqr_r:
  _target_: simstudy.methods.conformal.entries.cqr
  variant: r
  _about_:
    label: CQR-r
    summary: CQR with the correction in proportion to the band's width.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Sesia and Candes (2020).
