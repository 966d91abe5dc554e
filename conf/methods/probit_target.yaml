probit_target:
  _target_: simstudy.methods.selective.entries.chosen_target
  link: probit
  _about_:
    label: Probit target
    summary: The selected columns' population probit coefficients, given the active set and signs.
    guarantee: Coverage tends to 1 - alpha given the active set and signs.
    assumptions: A binary response. Independent rows from one law, p fixed, a penalty that is not
      cross-validated, and a selection that is not rare.
    source: Taylor (2020), Stats 364, "Conditional inference II".
