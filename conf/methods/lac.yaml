lac:
  _target_: simstudy.methods.classification.entries.lac
  _about_:
    label: LAC
    summary: The least ambiguous sets, which hold the labels whose estimated probability reaches a calibrated threshold.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Sadinle, Lei and Wasserman (2019).
