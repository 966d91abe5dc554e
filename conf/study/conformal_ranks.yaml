defaults:
  - override /scenario: positive_scores
  - override /methods: [rank_bound, empirical_bound]

about: The conformal quantile covers between 1 - alpha and 1 - alpha + 1/(n + 1) at every n; the plain empirical quantile falls short.
replications: 5000
alpha: 0.1
sweep:
  scenario.n: [5, 8, 9, 10, 14, 18, 19, 20, 29, 30, 50, 100]
expect:
  # It covers ceil(0.9 n) / (n + 1): 0.9 at n = 9, 19 and 29, and within the margin at 18 and 100.
  - {method: empirical_bound, where: {scenario.n: [5, 10, 14, 20, 30, 50]}, of: [guarantee]}
  - {method: empirical_bound, where: {scenario.n: 8}, optional: true}
figures:
  - {plot: coverage, bounds: true, width: double, x_label: Number of scores}
