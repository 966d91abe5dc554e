_target_: simstudy.scenarios.online.stream
shift: jumping
_about_:
  summary: A regression stream whose errors jump in size at regular intervals, by far the most in its middle third.
  source: After Gibbs and Candes (2022).
