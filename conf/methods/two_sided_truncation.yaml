two_sided_truncation:
  _target_: simstudy.methods.selective.entries.file_drawer
  sides: 2
  _about_:
    label: Two-sided truncation
    summary: Conditional intervals for the z-scores above a threshold in absolute value.
    guarantee: Coverage of exactly 1 - alpha given that a z-score is reported.
    assumptions: Normal z-scores with variance 1.
    source: Zhong and Prentice (2008).
