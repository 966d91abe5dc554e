ite_nested_exact:
  _target_: simstudy.methods.treatment.entries.ite
  _about_:
    label: ITE, nested exact
    summary: Regression of the ends of one-outcome-seen intervals on x, calibrated a second time.
    guarantee: Coverage of the effect of at least 1 - alpha.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
