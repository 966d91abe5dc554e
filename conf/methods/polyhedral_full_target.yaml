polyhedral_full_target:
  _target_: simstudy.methods.selective.entries.conditional
  variant: polyhedral_full_target
  _about_:
    label: Polyhedral, full target
    summary: The selected variables' coefficients in the full model, given the active set and signs.
    guarantee: Coverage of exactly 1 - alpha given the active set and signs, for Gaussian noise, if
      sigma is known or is estimated from a full model that is right; approximate otherwise.
    assumptions: Noise of constant variance, or a logistic model with a penalty that is not
      cross-validated. X of full column rank.
    source: Lee, Sun, Sun and Taylor (2016).
