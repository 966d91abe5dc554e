full_model:
  _target_: simstudy.methods.selective.entries.conditional
  variant: full_model
  _about_:
    label: Full model
    summary: Each selected variable's coefficient in the full model, given only that it was selected.
    guarantee: Coverage of exactly 1 - alpha given that the variable is selected, for Gaussian noise
      with known sigma; approximate otherwise. None with a cross-validated penalty.
    assumptions: Noise of constant variance, or a logistic model; a penalty fixed in advance; X of
      full column rank. A logistic fit takes one Newton step, and undercovers if the coefficients
      are large.
    source: Liu, Markovic and Tibshirani (2018); Markovic (2019) for the logistic family.
