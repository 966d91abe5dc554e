_target_: simstudy.scenarios.online.stream
shift: noise
_about_:
  summary: A regression stream whose noise has a standard deviation of 1, 3, 0.5 and 1.5 in turn.
