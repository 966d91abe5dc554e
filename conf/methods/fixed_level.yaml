fixed_level:
  _target_: simstudy.methods.online.entries.fixed_level
  _about_:
    label: Fixed level
    summary: Split conformal prediction at each step of a stream, on a window of past errors and at a level that never moves.
    guarantee: Coverage of at least 1 - alpha.
    assumptions: The stream is exchangeable.
    source: The baseline of Gibbs and Candes (2021).
