scheffe:
  _target_: simstudy.methods.selective.entries.scheffe
  _about_:
    label: Scheffé
    summary: Intervals that hold at once for every coefficient of every submodel.
    guarantee: Simultaneous coverage of at least 1 - alpha, whatever selects the model.
    assumptions: Gaussian noise of constant variance.
    source: Scheffé (1953); Berk, Brown, Buja, Zhang and Zhao (2013).
