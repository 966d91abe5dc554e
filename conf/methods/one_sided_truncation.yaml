one_sided_truncation:
  _target_: simstudy.methods.selective.entries.file_drawer
  _about_:
    label: One-sided truncation
    summary: Conditional intervals for the z-scores above a threshold.
    guarantee: Coverage of exactly 1 - alpha given that a z-score is reported.
    assumptions: Normal z-scores with variance 1.
    source: Taylor (2020), Stats 364, "Conditional inference II".
