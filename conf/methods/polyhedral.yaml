polyhedral:
  _target_: simstudy.methods.selective.entries.conditional
  _about_:
    label: Polyhedral
    summary: The selected model's coefficients, given the LASSO's active set and signs.
    guarantee: Coverage of exactly 1 - alpha given the active set and signs, for Gaussian noise, if
      sigma is known or is estimated from a full model that is right; approximate otherwise.
    assumptions: Noise of constant variance, or a logistic model with a penalty that is not
      cross-validated.
    source: Lee, Sun, Sun and Taylor (2016); Taylor and Tibshirani (2018) and Firth (1993) for the
      logistic family.
