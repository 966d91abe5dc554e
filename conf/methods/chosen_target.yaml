chosen_target:
  _target_: simstudy.methods.selective.entries.chosen_target
  always: [0]
  _about_:
    label: Chosen target
    summary: The coefficients of the selected columns together with those in `always`, given the
      active set and signs.
    guarantee: Coverage of exactly 1 - alpha given the active set and signs, for Gaussian noise, if
      sigma is known or is estimated from a full model that is right; approximate otherwise.
    assumptions: Those of polyhedral for a linear target after a Gaussian LASSO; otherwise those
      of pairs.
    source: Taylor (2020), Stats 364, "Conditional inference II".
