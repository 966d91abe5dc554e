ite_seen:
  _target_: simstudy.methods.treatment.entries.ite_seen
  _about_:
    label: ITE, one outcome seen
    summary: A unit's seen outcome against a counterfactual interval for its other one.
    guarantee: Coverage of the effect of at least 1 - alpha within each arm.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
