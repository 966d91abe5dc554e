naive:
  _target_: simstudy.methods.selective.entries.naive
  _about_:
    label: Naive
    summary: Least-squares t intervals, or logistic Wald intervals, on the columns that the LASSO
      selects.
    guarantee: None. It ignores the selection and undercovers.
    assumptions: The columns would have to be chosen without looking at y.
    source: Taylor (2020), Stats 364, "Conditional inference II".
