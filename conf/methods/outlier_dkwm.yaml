outlier_dkwm:
  _target_: simstudy.methods.outliers.entries.conditional
  adjustment: dkwm
  _about_:
    label: DKWM
    summary: Calibration-conditional p-values from the Dvoretzky-Kiefer-Wolfowitz-Massart inequality, which adds the same margin to all.
    guarantee: For a share of at least 1 - delta of calibration sets, the p-values are valid given that set.
    assumptions: Clean rows and inliers are independent draws from one distribution.
    source: Bates, Candes, Lei, Romano and Sesia (2021).
