quantile_oracle:
  _target_: simstudy.methods.conformal.entries.quantile_oracle
  _about_:
    label: Quantile oracle
    summary: The true conditional quantiles at alpha/2 and 1 - alpha/2.
    guarantee: Coverage of 1 - alpha at every x.
    assumptions: The scenario gives the continuous law of Y given X.
    source: Sesia and Candes (2020).
