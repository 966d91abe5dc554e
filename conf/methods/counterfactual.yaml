counterfactual:
  _target_: simstudy.methods.treatment.entries.counterfactual
  _about_:
    label: Counterfactual
    summary: CQR for a potential outcome within its treatment group, weighted to the test population by the
      true propensity.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
