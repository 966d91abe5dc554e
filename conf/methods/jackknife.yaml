jackknife:
  _target_: simstudy.methods.conformal.entries.jackknife
  _about_:
    label: Jackknife
    summary: The fit to all rows, plus or minus a quantile of the absolute leave-one-out residuals.
    guarantee: None. Coverage is near 1 - alpha for a stable learner.
    assumptions: Labelled rows and test points are exchangeable, and leaving a row out hardly changes the fit.
    source: Barber, Candes, Ramdas and Tibshirani (2021).
