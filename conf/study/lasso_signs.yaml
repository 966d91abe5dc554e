defaults:
  - override /scenario: sparse_linear
  - override /methods: [polyhedral, sign_marginalised]

about: >-
  Conditioning on the active set alone, and not on its signs, keeps the level and shortens the
  intervals, most of all for weak signals.
replications: 5000
alpha: 0.1
penalty: 1.5
sweep:
  scenario.strength: [0, 2, 4, 8]
figures:
  - {plot: length_over_naive, x_label: "Signal strength, in standard errors"}
  - {plot: relative_length, x_label: "Signal strength, in standard errors"}
