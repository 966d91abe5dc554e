randomised_splitting:
  _target_: simstudy.methods.selective.entries.splitting
  held_out: noise
  _about_:
    label: Randomised splitting
    summary: Select on y plus new Gaussian noise, and estimate from the independent rest.
    guarantee: Coverage of exactly 1 - alpha for Gaussian noise with known sigma; approximate otherwise.
    assumptions: Gaussian noise of constant variance.
    source: Rasines and Young (2023).
