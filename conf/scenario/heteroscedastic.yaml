_target_: simstudy.scenarios.heteroscedastic.heteroscedastic
_about_:
  summary: A sine curve whose noise grows along x.
  source: Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018).
_settings_:
  learner: spline
