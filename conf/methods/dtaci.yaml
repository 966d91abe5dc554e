dtaci:
  _target_: simstudy.methods.online.entries.dtaci
  _about_:
    label: DtACI
    summary: Dynamically tuned ACI, which averages the levels of several step sizes with weights that
      follow their recent losses.
    guarantee: Long-run coverage of about 1 - alpha.
    assumptions: Each outcome is seen before the next step.
    source: Gibbs and Candes (2022).
