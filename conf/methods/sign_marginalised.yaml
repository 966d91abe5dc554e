sign_marginalised:
  _target_: simstudy.methods.selective.entries.conditional
  variant: sign_marginalised
  _about_:
    label: Signs marginalised
    summary: The selected model's coefficients, given the LASSO's active set alone.
    guarantee: Coverage of exactly 1 - alpha given the active set, for Gaussian noise, if sigma is
      known or is estimated from a full model that is right; approximate otherwise.
    assumptions: Noise of constant variance, or a logistic model with a penalty that is not
      cross-validated.
    source: Lee, Sun, Sun and Taylor (2016); Le Duy and Takeuchi (2021).
