_target_: simstudy.scenarios.sparse_regression.sparse_linear
_about_:
  summary: A few signals of alternating sign in a Gaussian design, fixed or random. The noise may
    be heavy-tailed or heteroscedastic, and the mean nonlinear.
