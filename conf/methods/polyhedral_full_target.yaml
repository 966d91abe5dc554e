polyhedral_full_target:
  _target_: simstudy.methods.selective.entries.conditional
  variant: polyhedral_full_target
  _about_:
    label: Polyhedral, full target
    summary: The selected variables' coefficients in the full model, given the active set and signs.
    guarantee: Coverage of exactly 1 - alpha given the active set and signs, for Gaussian noise with
      known sigma; approximate otherwise. None with a cross-validated penalty.
    assumptions: Noise of constant variance, or a logistic model; a penalty fixed in advance; X of
      full column rank. A logistic fit takes one Newton step, and undercovers if the coefficients
      are large.
    source: Lee, Sun, Sun and Taylor (2016).
