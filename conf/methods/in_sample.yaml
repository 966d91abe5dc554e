in_sample:
  _target_: simstudy.methods.conformal.entries.in_sample
  _about_:
    label: In-sample residuals
    summary: A fit to all rows, plus or minus a quantile of its own absolute residuals.
    guarantee: None. It undercovers as far as the learner overfits.
    assumptions: The learner hardly overfits.
    source: Barber, Candes, Ramdas and Tibshirani (2021).
