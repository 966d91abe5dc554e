jackknife_plus:
  _target_: simstudy.methods.conformal.entries.jackknife
  variant: plus
  _about_:
    label: Jackknife+
    summary: Quantiles of each leave-one-out prediction plus or minus its own absolute residual.
    guarantee: Coverage of at least 1 - 2 alpha.
    assumptions: Labelled rows and test points are exchangeable, and the learner ignores the order of the rows.
    source: Barber, Candes, Ramdas and Tibshirani (2021).
