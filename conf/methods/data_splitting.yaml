data_splitting:
  _target_: simstudy.methods.selective.entries.splitting
  _about_:
    label: Data splitting
    summary: Select on a share of the rows, and give classical intervals for the projection on the
      others.
    guarantee: Coverage of exactly 1 - alpha for Gaussian noise with known sigma; approximate otherwise.
    assumptions: Independent rows; noise of constant variance, or a logistic model.
    source: Cox (1975); Firth (1993) for the logistic family.
