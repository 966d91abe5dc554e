counterfactual_oracle:
  _target_: simstudy.methods.treatment.entries.counterfactual_oracle
  _about_:
    label: True mean, weighted
    summary: Weighted absolute residuals from the true mean of a potential outcome.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: Independent units, no unmeasured confounding, overlap, and a known propensity.
    source: Lei and Candes (2021).
