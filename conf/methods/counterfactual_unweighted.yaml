counterfactual_unweighted:
  _target_: simstudy.methods.treatment.entries.counterfactual
  propensity: ignored
  _about_:
    label: Counterfactual, unweighted
    summary: CQR within one treatment group, as if it were a random sample of the test population.
    guarantee: None, except for test units that had the same treatment.
    assumptions: Assignment does not depend on X or the outcomes.
    source: Lei and Candes (2021).
