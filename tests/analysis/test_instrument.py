"""The audit itself, by simulation: its levels under dependence, and the bugs it must catch."""

import numpy as np
import pytest
from analysis.stored import binomial_bound
from scipy.special import ndtr, ndtri

from simstudy import Draw, Guarantee, Intervals, PredictionSets
from simstudy.analysis.curves import PIVOT_GRID, PivotSums, pivot_band
from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged
from simstudy.testing import assert_coverage, assert_uniform


def dependent_pivots(rng, replications, correlation):
    """A random number of uniform pivots per replication, from equicorrelated normals."""
    sizes = rng.poisson(4, replications) * rng.integers(1, 4, replications)
    common = np.repeat(rng.normal(size=replications), sizes)
    own = rng.normal(size=len(common))
    return Ragged(ndtr(np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own), sizes)


def clustered_coverage(rng, replications, correlation):
    values = dependent_pivots(rng, replications, correlation)
    return Ratio.of(values.sums(values.values < 0.9), values.sizes.astype(float))


def beta_coverage(rng, replications, correlation=None):
    """Split conformal with 9 calibration points, whose coverage given them is very skewed."""
    return Ratio.of(100 * rng.beta(9, 1, replications), np.full(replications, 100.0))


DESIGNS = [
    (clustered_coverage, 0.0),
    (clustered_coverage, 0.9),
    (clustered_coverage, 1.0),
    (beta_coverage, None),
]


@pytest.mark.parametrize(("design", "correlation"), DESIGNS)
def test_the_95_percent_interval_holds_its_level_without_being_idle(design, correlation):
    rng = np.random.default_rng(1)
    intervals = np.array([design(rng, 400, correlation).interval() for _ in range(2000)])
    misses = ((intervals[:, 0] > 0.9) | (intervals[:, 1] < 0.9)).sum()
    assert 0.02 * 2000 < misses <= binomial_bound(0.05, 2000)


@pytest.mark.parametrize("replications", [10, 100])
@pytest.mark.parametrize(("design", "correlation"), DESIGNS)
def test_false_alarms_stay_at_the_stated_rate(design, correlation, replications):
    rng, alarms, trials = np.random.default_rng(2), 0, 3000
    for _ in range(trials):
        low, high = design(rng, replications, correlation).interval(0.005 / 2)
        alarms += not low <= 0.9 <= high
    assert alarms <= binomial_bound(0.005, trials)


@pytest.mark.calibration
@pytest.mark.parametrize("replications", [10, 100, 1000])
@pytest.mark.parametrize(("design", "correlation"), DESIGNS)
def test_false_alarms_at_one_in_a_thousand(design, correlation, replications):
    rng, trials = np.random.default_rng(3), 40_000
    limits = np.array(
        [design(rng, replications, correlation).interval(0.0005) for _ in range(trials)]
    )
    assert ((limits[:, 0] > 0.9) | (limits[:, 1] < 0.9)).sum() <= binomial_bound(0.001, trials)


@pytest.mark.parametrize("correlation", [0.0, 0.9, 1.0])
def test_the_pivot_band_holds_its_level(correlation):
    rng, escapes, trials = np.random.default_rng(4), 0, 500
    for _ in range(trials):
        sums = PivotSums(1)
        sums.add(np.zeros(200, int), dependent_pivots(rng, 200, correlation))
        low, high = pivot_band(sums.finish())
        escapes += ((low > PIVOT_GRID) | (high < PIVOT_GRID)).any()
    assert escapes <= binomial_bound(0.05, trials)


def scores(rng):
    values = rng.random(19 + 20)
    return Draw(values[:19], values[19:])


def ranked(data, alpha, error=0):
    bound = np.sort(data)[18 - 1 + error]
    return PredictionSets(np.zeros(20), np.full(20, bound), guarantee=Guarantee(0.9, 0.9))


@pytest.mark.parametrize("error", [-1, 1])
def test_a_rank_off_by_one_is_caught(error):
    study = {"alpha": 0.1, "replications": 1000, "workers": 1}
    assert_coverage(scores, ranked, **study)
    with pytest.raises(AssertionError, match="violated"):
        assert_coverage(scores, ranked, error=error, **study)


def one_normal(rng):
    return Draw(rng.normal(), 0.0)


def z_interval(data, alpha, scale=1.0):
    half = scale * ndtri(1 - alpha / 2)
    return Intervals(data - half, data + half)


def test_an_interval_five_percent_too_short_is_caught():
    study = {"replications": 50_000, "workers": 1}
    assert_coverage(one_normal, z_interval, **study)
    with pytest.raises(AssertionError, match="violated"):
        assert_coverage(one_normal, z_interval, scale=0.95, **study)


def selected(data, alpha, limit=0.0):
    if data < -1:
        return Intervals([], [])
    floor = ndtr(limit)
    return Intervals(-9.0, 9.0, pivot=lambda truth: (ndtr(data - truth) - floor) / (1 - floor))


def test_a_pivot_that_ignores_truncation_is_caught():
    assert_uniform(one_normal, selected, limit=-1.0, workers=1)
    with pytest.raises(AssertionError, match="pivots violated"):
        assert_uniform(one_normal, selected, limit=-np.inf, workers=1)


def test_an_assertion_cannot_pass_for_want_of_evidence():
    with pytest.raises(AssertionError, match="use more replications"):
        assert_coverage(one_normal, z_interval, replications=30, workers=1)
    with pytest.raises(AssertionError, match="no pivots"):
        assert_uniform(one_normal, z_interval, replications=30, workers=1)
    with pytest.raises(AssertionError, match="replications failed"):
        assert_coverage(one_normal, lambda x, a: Intervals(np.log(x + 2), 9.0), workers=1)
