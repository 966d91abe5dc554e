unadjusted:
  _target_: simstudy.methods.selective.entries.file_drawer
  adjust: false
  _about_:
    label: Unadjusted
    summary: Ordinary normal intervals for the z-scores above a threshold.
    guarantee: None. It ignores the selection.
    assumptions: Every z-score would have to be reported.
    source: Taylor (2020), Stats 364, "Conditional inference II".
