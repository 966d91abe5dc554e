defaults:
  - override /scenario: lasso_null
  - override /methods: [naive, polyhedral]

about: >-
  With no signal at all, 95% least-squares intervals after the LASSO cover about 59% of the time,
  and polyhedral ones cover at their level.
replications: 2000
alpha: 0.05
penalty: 1.5
expect:
  - {method: naive, of: [guarantee, pivots]}
published:
  - {method: naive, measure: coverage, value: 0.592, se: 0.0347, source: "Taylor (2020), 100 replications"}
figures:
  - {plot: pivots}
  - {plot: zip_plot}
