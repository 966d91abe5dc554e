defaults:
  - override /scenario: imbalanced_classes
  - override /methods: [lac, aps, raps, lac_by_class, label_oracle]

about: Every label set covers on average. LAC's are the smallest but miss rare classes and hard points; APS covers hard points, and calibration by class covers every class.
replications: 2000
alpha: 0.1
figures:
  - {plot: curve, curve: coverage_by_class}
  - {plot: curve, curve: coverage_by_difficulty}
  - {plot: curve, curve: length_by_difficulty, log_y: false}
  - {plot: tradeoff}
