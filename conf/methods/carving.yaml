carving:
  _target_: simstudy.methods.selective.entries.carving
  _about_:
    label: Carving
    summary: Select on y plus new Gaussian noise, and infer from all of y given the signs, the
      active set or one variable's selection.
    guarantee: Coverage of exactly 1 - alpha given the event, for Gaussian noise with known sigma;
      approximate otherwise.
    assumptions: Gaussian noise of constant variance.
    source: Fithian, Sun and Taylor (2014); Tian and Taylor (2018).
