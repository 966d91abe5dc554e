ite_nested_inexact:
  _target_: simstudy.methods.treatment.entries.ite
  construction: nested_inexact
  _about_:
    label: ITE, nested inexact
    summary: An interval for the individual effect, from a regression of the ends of ite_seen intervals
      on x.
    guarantee: None.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
