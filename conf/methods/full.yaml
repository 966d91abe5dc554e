full:
  _target_: simstudy.methods.conformal.entries.full
  _about_:
    label: Full
    summary: Full conformal prediction, which refits the model for each trial outcome. The set is exact
      for least squares, ridge and the LASSO, and is searched for otherwise.
    guarantee: Coverage of at least 1 - alpha; without ties, at most 1 - alpha + 1/(n + 1). Approximate for the search.
    assumptions: Labelled rows and test points are exchangeable.
    source: Vovk, Gammerman and Shafer (2005); Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
