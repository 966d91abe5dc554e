_target_: simstudy.methods.survival.lognormal.LogNormalSurvival
_about_:
  summary: Log-normal regression for censored times, a `survival_learner`.
