polyhedral:
  _target_: simstudy.methods.selective.entries.conditional
  _about_:
    label: Polyhedral
    summary: The selected model's coefficients, given the LASSO's active set and signs.
    guarantee: Coverage of exactly 1 - alpha given the active set and signs, for Gaussian noise with
      known sigma; approximate otherwise. None with a cross-validated penalty.
    assumptions: Noise of constant variance, or a logistic model; a penalty fixed in advance. If
      sigma is unknown, n > p. A logistic fit takes one Newton step, and undercovers if the
      coefficients are large.
    source: Lee, Sun, Sun and Taylor (2016); Taylor and Tibshirani (2018) for the logistic family.
