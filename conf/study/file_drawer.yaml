defaults:
  - override /scenario: file_drawer
  - override /methods: [unadjusted, one_sided_truncation, two_sided_truncation]

about: >-
  When only significant z-scores are reported, one-sided truncation gives intervals without bound
  near the threshold, and two-sided truncation does not. Both keep their level.
replications: 5000
alpha: 0.1
sweep:
  scenario.mean: [0, 1, 2, 4]
expect:
  - {method: unadjusted, of: [pivots]}
  - {method: unadjusted, where: {scenario.mean: [0, 1]}, of: [guarantee]}
figures:
  - {plot: length, x_label: True mean}
  - {plot: coverage, x_label: True mean}
