posi:
  _target_: simstudy.methods.selective.entries.posi
  _about_:
    label: PoSI
    summary: The shortest intervals of equal width in standard errors that hold at once for every
      slope of every submodel. The constant is computed once for each design.
    guarantee: Simultaneous coverage of at least 1 - alpha, whatever selects the model.
    assumptions: Gaussian noise of constant variance; at most 25 columns.
    source: Berk, Brown, Buja, Zhang and Zhao (2013).
