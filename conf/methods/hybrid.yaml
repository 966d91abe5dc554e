hybrid:
  _target_: simstudy.methods.selective.entries.hybrid
  _about_:
    label: Hybrid
    summary: Conditional intervals for the LASSO's own selection, with their length bounded by a
      simultaneous constant. For a random design, bound=scheffe is much faster.
    guarantee: A false coverage rate of at most alpha, under the conditions that make polyhedral intervals exact; approximate
      otherwise.
    assumptions: Gaussian noise of constant variance.
    source: McCloskey (2024).
