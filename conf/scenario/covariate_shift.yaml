_target_: simstudy.scenarios.prediction.covariate_shift
_about_:
  summary: Test points lean towards the noisy end of the training range, by a known likelihood ratio.
