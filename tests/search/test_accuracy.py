"""Searches on designs whose answers are known exactly, over many seeds."""

import functools
import itertools

import known_searches as known
import numpy as np
import pytest
from scipy import stats

import simstudy

pytestmark = pytest.mark.calibration

BUDGET, SEEDS = 150_000, range(1, 21)
PRETEST = {
    "n": (20, 2000),
    "gamma": (0.0, 1.0),
    "rho": (0.0, 0.9),
    "noise": (0.5, 2.0),
    "scale": (0.5, 2.0),
    "level": (0.01, 0.2),
    "inflation": (1.0, 1.2),
    "beta": (-1.0, 1.0),
}
CLUSTERS = {"groups": (5, 50), "members": (2, 20), "correlation": (0.0, 0.1), "bias": (-0.02, 0.03)}


def least_wald_coverage():
    return min(known.wald_coverage(n, np.linspace(0.1, 0.5, 20_001)).min() for n in range(20, 41))


def least_pretest_coverage():
    """The slopes matter only through one shift, and the other keys are worst at their ends."""
    return known.pretest_coverage(100, np.linspace(0, 1, 10_001), 0.9, 1, 1, 0.01, 1, 0).min()


DESIGNS = {
    "binomial": (
        known.binomial,
        known.wald,
        {"n": (20, 200), "p": (0.1, 0.5)},
        lambda n, p: known.wald_coverage(n, p).item(),
        least_wald_coverage,
    ),
    "clusters": (
        known.clusters,
        known.z,
        CLUSTERS,
        known.cluster_coverage,
        lambda: known.cluster_coverage(50, 20, 0.1, 0.03),
    ),
    "pretest": (
        known.confounded,
        known.pretest,
        PRETEST,
        known.pretest_coverage,
        least_pretest_coverage,
    ),
}


@functools.cache
def search(name):
    """For each seed, the gap to the worst case, and whether the interval holds the true value."""
    scenario, method, over, coverage, least = DESIGNS[name]
    truths, covered = [], []
    for seed in SEEDS:
        results = simstudy.worst(scenario, method, over=over, budget=BUDGET, seed=seed, workers=1)
        (row,) = results.summary.to_dict("records")
        truths.append(coverage(**{key: row[key] for key in over}))
        covered.append(row["coverage_low"] <= truths[-1] <= row["coverage_high"])
    gaps = np.array(truths) - least()
    print(f"{name}: least {least():.4f}, gaps {np.sort(gaps).round(4)}, covered {sum(covered)}")
    return gaps, covered


@pytest.mark.parametrize("name", DESIGNS)
def test_the_worst_case_is_found(name):
    gaps, _ = search(name)
    assert gaps.min() > -1e-3
    assert np.median(gaps) < 0.02


def test_intervals_cover_the_value_at_the_point_found():
    covered = [each for name in DESIGNS for each in search(name)[1]]
    assert sum(covered) >= stats.binom.ppf(0.005, len(covered), 0.95)


@pytest.mark.parametrize("levels", [2, 3, 4])
def test_a_search_beats_grids_with_ten_times_the_budget(levels):
    """A grid's coverages are binomial, so they are drawn as such."""
    spacing = {key: np.geomspace if key in ("n", "level") else np.linspace for key in PRETEST}
    values = [spacing[key](*ends, levels) for key, ends in PRETEST.items()]
    truths = known.pretest_coverage(*np.array(list(itertools.product(*values))).T)
    each, rng = 10 * BUDGET // len(truths), np.random.default_rng(levels)
    chosen = [np.argmin(rng.binomial(each, truths) + rng.random(len(truths))) for _ in range(200)]
    gap = np.median(truths[chosen]) - least_pretest_coverage()
    print(f"grid of {levels} levels: median gap {gap:.4f}")
    assert np.median(search("pretest")[0]) < gap


def test_the_sample_size_of_a_t_test():
    assert known.t_power(393) < 0.8 < known.t_power(394)
    question = {"over": {"n": (10, 5000)}, "measure": "rejection_rate", "target": 0.8}
    rows = [
        simstudy.solve(known.two_samples, known.t_test, seed=seed, workers=1, **question).summary
        for seed in range(1, 101)
    ]
    n, low, high = np.array([row.loc[0, ["n", "n_low", "n_high"]] for row in rows], float).T
    error, covered = np.sqrt(np.mean((n - 394) ** 2)), np.sum((low <= 394) & (high >= 394))
    print(f"t test: error {error:.2f}, covered {covered}, median width {np.median(high - low)}")
    assert error < 2.5
    assert covered >= stats.binom.ppf(0.005, 100, 0.95)
