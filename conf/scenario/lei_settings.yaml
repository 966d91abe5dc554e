_target_: simstudy.scenarios.lei_settings.lei_settings
_about_:
  summary: >-
    Settings A (linear, Gaussian), B (additive, heavy tails) and C (correlated, heteroscedastic,
    heavy tails) of Lei et al. (2018).
