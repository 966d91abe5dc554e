ite_seen:
  _target_: simstudy.methods.treatment.entries.ite_seen
  _about_:
    label: ITE, one outcome seen
    summary: An interval for the individual effect of a unit whose treatment and outcome are seen.
    guarantee: Coverage of the effect of at least 1 - alpha within each treatment group.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
