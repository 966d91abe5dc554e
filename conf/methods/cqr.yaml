cqr:
  _target_: simstudy.methods.conformal.entries.cqr
  _about_:
    label: CQR
    summary: Conformalized quantile regression, in which fitted quantiles are moved apart by a calibrated constant.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Romano, Patterson and Candes (2019).
