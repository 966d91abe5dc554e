label_oracle:
  _target_: simstudy.methods.classification.entries.label_oracle
  _about_:
    label: Label oracle
    summary: The likeliest labels by the true probabilities, with the last one drawn by lot.
    guarantee: Coverage of exactly 1 - alpha at every point.
    assumptions: The class probabilities are known.
    source: Romano, Sesia and Candes (2020).
