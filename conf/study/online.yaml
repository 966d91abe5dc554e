defaults:
  - override /scenario: jumping_stream
  - override /methods: [fixed_level, aci, dtaci]

about: >-
  When a stream changes, a fixed level loses its coverage. ACI restores it in the long run, and
  DtACI also follows sudden changes without a step size to choose.
replications: 400
alpha: 0.1
sliding: false   # as in the paper, only the level adapts
methods:
  fixed_level_sliding:
    use: fixed_level
    sliding: true
    _about_: {label: "Fixed level, sliding"}
sweep:
  scenario: [stationary_stream, drifting_stream, jumping_stream, noise_stream]
expect:
  - {method: fixed_level, where: {scenario: [jumping_stream, noise_stream]}}
  # One random path, so the seed decides whether the errors mostly grow or shrink.
  - {method: fixed_level, where: {scenario: drifting_stream}, optional: true}
  - method: fixed_level_sliding
    where: {scenario: [drifting_stream, jumping_stream, noise_stream]}
    optional: true
figures:
  - plot: curve
    curve: coverage_by_time
    where: {scenario: [jumping_stream, noise_stream]}
    name: sudden_changes
  - {plot: coverage}
  - {plot: curve, curve: level_by_time, methods: [aci, dtaci], y_label: Level used}
  - {plot: curve, curve: infinite_by_time, y_label: Share of infinite sets}
  - {plot: example, where: {scenario: jumping_stream}}
