aci:
  _target_: simstudy.methods.online.entries.aci
  _about_:
    label: ACI
    summary: Adaptive conformal inference, in which the level falls after each miss and rises after each hit.
    guarantee: On every sequence of T steps, the share of misses is at most (alpha + gamma)/(gamma T) above alpha and (1 - alpha + gamma)/(gamma T) below it.
    assumptions: None. Each outcome is seen before the next step.
    source: Gibbs and Candes (2021).
