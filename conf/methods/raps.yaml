raps:
  _target_: simstudy.methods.classification.entries.raps
  _about_:
    label: RAPS
    summary: APS with a penalty on each further label, which shortens the largest sets.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable.
    source: Angelopoulos, Bates, Malik and Jordan (2021).
