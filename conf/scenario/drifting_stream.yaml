_target_: simstudy.scenarios.online.stream
shift: drifting
_about_:
  summary: A regression stream whose errors grow and shrink along a smooth random path, the same in every replication.
  source: After Gibbs and Candes (2022).
