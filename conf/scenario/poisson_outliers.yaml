_target_: simstudy.scenarios.heteroscedastic.poisson_outliers
_about_:
  summary: Blurred Poisson counts with a wavy rate and rare large outliers.
  source: Romano, Patterson and Candes (2019), example 1.
_settings_:
  learner: spline
