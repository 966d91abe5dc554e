defaults:
  - override /scenario: lei_settings
  - override /methods: [full, jackknife, split, gaussian]

about: Full and split conformal hold their level in Lei et al.'s settings A, B and C; under heavy tails the Gaussian interval overcovers and is far longer.
replications: 3000
alpha: 0.1
sweep:
  scenario.setting: [A, B, C]
expect:
  - {method: gaussian, where: {scenario.setting: [B, C]}, of: [pivots]}
# The paper's standard errors lie between 0.004 and 0.008. Its jackknife interpolates a quantile,
# and its Gaussian interval uses a normal one, so both are a little shorter than ours.
published:
  - {method: full, where: {scenario.setting: A}, value: 0.904, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: jackknife, where: {scenario.setting: A}, value: 0.892, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: split, where: {scenario.setting: A}, value: 0.905, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: gaussian, where: {scenario.setting: A}, value: 0.900, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: full, where: {scenario.setting: B}, value: 0.915, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: jackknife, where: {scenario.setting: B}, value: 0.901, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: split, where: {scenario.setting: B}, value: 0.898, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: gaussian, where: {scenario.setting: B}, value: 0.933, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: full, where: {scenario.setting: C}, value: 0.904, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: jackknife, where: {scenario.setting: C}, value: 0.892, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: split, where: {scenario.setting: C}, value: 0.896, se: 0.006, source: "Lei et al. (2018), 50 runs"}
  - {method: gaussian, where: {scenario.setting: C}, value: 0.943, se: 0.006, source: "Lei et al. (2018), 50 runs"}
figures:
  - {plot: coverage}
  - {plot: length, share_y: false}
