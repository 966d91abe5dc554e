pairs:
  _target_: simstudy.methods.selective.entries.pairs
  _about_:
    label: Pairs, sandwich
    summary: The selected model's population coefficients given the active set and signs, with a
      sandwich covariance.
    guarantee: Coverage tends to 1 - alpha given the active set and signs.
    assumptions: Independent rows from one law, p fixed, a penalty that is not cross-validated, and
      a selection that is not rare.
    source: Taylor (2020), Stats 364, "Conditional inference II".
