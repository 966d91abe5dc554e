jackknife_minmax:
  _target_: simstudy.methods.conformal.entries.jackknife
  variant: minmax
  _about_:
    label: Jackknife-minmax
    summary: The range of the leave-one-out predictions, widened by a quantile of their absolute residuals.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: Labelled rows and test points are exchangeable, and the learner ignores the order of the rows.
    source: Barber, Candes, Ramdas and Tibshirani (2021).
