counterfactual_unweighted:
  _target_: simstudy.methods.treatment.entries.counterfactual
  propensity: ignored
  _about_:
    label: Counterfactual, unweighted
    summary: CQR within the arm, as if it were a random sample of the test population.
    guarantee: None, except for test units of that same arm.
    assumptions: Assignment does not depend on X or the outcomes.
    source: Lei and Candes (2021).
