split_against_oracle:
  _target_: simstudy.methods.conformal.entries.split_against_oracle
  _about_:
    label: Split
    summary: Split conformal that also reports its length less the regular oracle's.
    guarantee: Coverage of at least 1 - alpha; with m calibration scores and no ties, at most 1 - alpha + 1/(m + 1).
    assumptions: Labelled rows and test points are exchangeable. The scenario gives the law of Y given X and a sampler of test points.
    source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
