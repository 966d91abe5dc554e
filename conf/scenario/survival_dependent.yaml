_target_: simstudy.scenarios.survival.survival_dependent
_about_:
  summary: Log-normal survival times, censored soonest where early deaths are commonest.
