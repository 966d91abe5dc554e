_target_: simstudy.scenarios.online.stream
shift: stationary
_about_:
  summary: A regression stream that never changes.
  source: After Gibbs and Candes (2022).
