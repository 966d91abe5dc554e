counterfactual_oracle_unweighted:
  _target_: simstudy.methods.treatment.entries.counterfactual_oracle
  propensity: ignored
  _about_:
    label: True mean, unweighted
    summary: Unweighted absolute residuals from the true mean of a potential outcome.
    guarantee: None, except for test units that had the same treatment.
    assumptions: Assignment does not depend on X or the outcomes.
    source: Lei and Candes (2021).
