aps:
  _target_: simstudy.methods.classification.entries.aps
  _about_:
    label: APS
    summary: Adaptive prediction sets, which hold the likeliest labels up to a calibrated total probability.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Romano, Sesia and Candes (2020).
