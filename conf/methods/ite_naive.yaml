ite_naive:
  _target_: simstudy.methods.treatment.entries.ite
  construction: naive
  _about_:
    label: ITE, naive
    summary: An interval for the individual effect, from intervals for Y(1) and Y(0), each at alpha / 2.
    guarantee: Coverage of the effect of at least 1 - alpha.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
