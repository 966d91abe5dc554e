cv_plus:
  _target_: simstudy.methods.conformal.entries.cv_plus
  _about_:
    label: CV+
    summary: Jackknife+ with one of K random folds left out at a time.
    guarantee: Coverage of at least 1 - 2 alpha - sqrt(2/n).
    assumptions: Labelled rows and test points are exchangeable, the learner ignores the order of the rows, and the folds are equal in size.
    source: Barber, Candes, Ramdas and Tibshirani (2021).
