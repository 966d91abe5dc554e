ite_nested_exact:
  _target_: simstudy.methods.treatment.entries.ite
  _about_:
    label: ITE, nested exact
    summary: An interval for the individual effect, from a regression of the ends of ite_seen intervals
      on x that is calibrated again.
    guarantee: Coverage of the effect of at least 1 - alpha.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
