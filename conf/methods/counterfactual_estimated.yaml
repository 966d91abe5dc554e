counterfactual_estimated:
  _target_: simstudy.methods.treatment.entries.counterfactual
  propensity: estimated
  _about_:
    label: Counterfactual, estimated
    summary: CQR for a potential outcome, weighted by a propensity that a classifier estimates.
    guarantee: Coverage of about 1 - alpha or more, as far as the estimated propensity is right.
    assumptions: Independent units, no unmeasured confounding, overlap, and a classifier that
      approaches the propensity.
    source: Lei and Candes (2021).
