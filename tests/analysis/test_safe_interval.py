"""The safe interval's error, exactly, on laws whose replications are of a few kinds."""

import itertools

import numpy as np
import pytest
from scipy import stats

from simstudy.analysis.ratio import Ratio

SHARES = (0, 0.1, 0.5, 0.8, 0.9, 0.95, 0.99, 1)
RARE = np.geomspace(1e-4, 0.5, 100)
CHANCES = np.concatenate([RARE, 1 - RARE])
TAILS = (0.025, 0.0005)


def ratios(times, shares, sizes):
    """Each row of `times` says how many replications there are of each kind."""
    shares, sizes = np.array(shares, float), np.array(sizes, float)
    count, total = times @ sizes, times @ (sizes * shares)
    residuals = sizes * (shares - (total / count)[:, None])
    return Ratio(
        times.sum(axis=1),
        count,
        times @ sizes**2,
        total,
        (times * residuals**2).sum(axis=1),
        (times * residuals * sizes).sum(axis=1),
        np.where(times, shares, 1).min(axis=1),
        np.where(times, shares, 0).max(axis=1),
    )


def worst_error(times, chances, shares, sizes, tail, counted=True):
    """Of either end, over the laws in the rows of `chances`, as a multiple of `tail`."""
    truths = (chances @ np.multiply(shares, sizes) / (chances @ sizes))[:, None]
    masses = stats.multinomial.pmf(times, times[0].sum(), chances[:, None]) * counted
    low, high = ratios(times, shares, sizes).interval(tail)
    errors = masses * (low > truths + 1e-12), masses * (high < truths - 1e-12)
    return np.sum(errors, axis=2).max() / tail


def worst_on_two_points(replications, sizes, tail, once_seen=False):
    second = np.arange(replications + 1)
    times, chances = np.c_[replications - second, second], np.c_[1 - CHANCES, CHANCES]
    pairs = itertools.combinations if sizes[0] == sizes[1] else itertools.permutations
    counted = second >= once_seen
    return max(worst_error(times, chances, each, sizes, tail, counted) for each in pairs(SHARES, 2))


def test_the_enumeration_uses_the_moments_that_a_run_would():
    shares, sizes, times = np.array([0.9, 0.25, 1]), np.array([10.0, 4, 1]), np.array([[5, 2, 3]])
    summed = Ratio.of(np.repeat(shares * sizes, times[0]), np.repeat(sizes, times[0]))
    assert vars(summed) == pytest.approx(vars(ratios(times, shares, sizes)[0]))


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize(
    "replications", [10, 100, pytest.param(1000, marks=pytest.mark.calibration)]
)
def test_with_equal_sizes_it_keeps_its_level(replications, tail):
    assert 0.9 < worst_on_two_points(replications, (7, 7), tail) <= 1 + 1e-9


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize(("large", "chance"), [(2, 0.5), (5, 0.5), (5, 0.1), (20, 0.1), (20, 0.02)])
@pytest.mark.parametrize("replications", [10, pytest.param(40, marks=pytest.mark.calibration)])
def test_with_sizes_unrelated_to_the_share_only_the_far_tail_can_exceed_it(
    replications, large, chance, tail
):
    cuts = np.array(list(itertools.combinations_with_replacement(range(replications + 1), 3)))
    times = np.diff(cuts, prepend=0, append=replications)
    chances = np.array([np.kron([1 - q, q], [1 - chance, chance]) for q in CHANCES[::5]])
    most = 1 if tail == 0.025 else 2
    for pair in itertools.combinations((0, 0.5, 0.9, 1), 2):
        assert worst_error(times, chances, np.repeat(pair, 2), [1, large] * 2, tail) <= most


@pytest.mark.parametrize("large", [2, 5, 20])
@pytest.mark.parametrize("replications", [10, 100])
def test_where_size_goes_with_share_the_limit_is_what_the_manual_says(replications, large):
    """Nothing in a sample tells of a kind of replication that is larger than any in it."""
    assert worst_on_two_points(replications, (1, large), 0.025) > 4
    assert worst_on_two_points(replications, (1, large), 0.025, once_seen=True) < 2.6
    assert worst_on_two_points(replications, (1, large), 0.0005, once_seen=True) < 3.5
