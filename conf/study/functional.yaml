defaults:
  - override /scenario: harmonic_curves
  - override /methods: [l2_split, l2_full, sup_norm]

about: >-
  Every set holds the next curve 90% of the time, but the envelope of an L2 set widens with the
  root of the grid size, while a sup-norm band keeps its width.
replications: 3000
alpha: 0.1
methods:
  sup_norm_constant:
    use: sup_norm
    modulation: constant
    _about_: {label: "Sup-norm, constant width"}
  sup_norm_max:
    use: sup_norm
    modulation: max
    _about_: {label: "Sup-norm, largest residual"}
sweep:
  scenario.points: [25, 100, 400]
figures:
  - plot: example
    methods: [l2_split, sup_norm, sup_norm_constant]
    where: {scenario.points: 100}
    share_y: false
    caption: On 100 grid points; each panel has its own scale.
  - {plot: measure, measure: length_mean, rate: true, x_label: Grid points, y_label: Mean width}
  - {plot: coverage, x_label: Grid points, y_label: Coverage of the set}
  - {plot: measure, measure: band_coverage, x_label: Grid points, y_label: Coverage of the band}
