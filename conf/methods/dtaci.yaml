dtaci:
  _target_: simstudy.methods.online.entries.dtaci
  _about_:
    label: DtACI
    summary: A weighted mean of ACI levels with several step sizes, the weights following their recent losses.
    guarantee: Long-run coverage of about 1 - alpha.
    assumptions: Each outcome is seen before the next step.
    source: Gibbs and Candes (2022).
