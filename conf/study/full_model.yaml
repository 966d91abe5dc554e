defaults:
  - override /scenario: lasso_null
  - override /methods: [full_model, polyhedral_full_target]

about: >-
  Conditioning only on a variable's own selection gives intervals about as long as naive ones, and
  sometimes shorter. Conditioning on the active set and signs gives far longer ones.
replications: 10000
alpha: 0.1
penalty: 1.5
sigma: plug_in
scenario:
  n: 500
  p: 50
published:
  - {method: full_model, measure: coverage, value: 0.898, se: 0.0122, source: "Taylor (2020), 100 replications"}
figures:
  - {plot: length_over_naive}
  - {plot: pivots}
