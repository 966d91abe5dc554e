_target_: simstudy.scenarios.prediction.linear_prediction
_about_:
  summary: A linear model with independent Gaussian features and coefficients in a random direction.
  source: Barber, Candes, Ramdas and Tibshirani (2021).
