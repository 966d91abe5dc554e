full_model:
  _target_: simstudy.methods.selective.entries.conditional
  variant: full_model
  _about_:
    label: Full model
    summary: Each selected variable's coefficient in the full model, given only that it was selected.
    guarantee: Coverage of exactly 1 - alpha given that the variable is selected, for Gaussian
      noise, if sigma is known or is estimated from a full model that is right; approximate
      otherwise.
    assumptions: Noise of constant variance, or a logistic model with a penalty that is not
      cross-validated. X of full column rank.
    source: Liu, Markovic and Tibshirani (2018); Markovic (2019) for the logistic family.
