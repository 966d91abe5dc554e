from fractions import Fraction

import numpy as np
import pytest

from simstudy.methods.common.calibration import pivot_point, smoothed_p_value
from simstudy.methods.common.ranks import (
    effective_sample_size,
    lower_quantile,
    rank_guarantee,
    upper_quantile,
    weighted_upper_quantile,
)
from simstudy.methods.common.splitting import random_split
from simstudy.methods.conformal import conformal_quantile, conformal_rank


def exact_weighted_quantile(scores, weights, test_weight, alpha):
    weights = [Fraction(str(weight)) for weight in weights]
    needed = (1 - Fraction(str(alpha))) * (sum(weights) + Fraction(str(test_weight)))
    for candidate in sorted(scores):
        if sum(w for s, w in zip(scores, weights, strict=True) if s <= candidate) >= needed:
            return candidate
    return np.inf


def test_rank_agrees_with_integer_arithmetic():
    for percent in range(1, 100):
        for m in range(200):
            assert conformal_rank(m, alpha=percent / 100) == -(-(m + 1) * (100 - percent) // 100)


def test_single_precision_alpha_is_still_its_decimal():
    assert conformal_rank(9, alpha=np.float32(0.7)) == 3


def test_quantiles_go_along_the_last_axis_and_mirror_each_other():
    scores = np.random.default_rng(0).normal(size=(5, 29))
    assert np.array_equal(upper_quantile(scores, 0.1), np.sort(scores)[:, 26])
    assert np.array_equal(lower_quantile(scores, 0.1), -upper_quantile(-scores, 0.1))
    assert upper_quantile(scores[:, :8], 0.1).tolist() == [np.inf] * 5
    assert lower_quantile(scores[:, :8], 0.1).tolist() == [-np.inf] * 5
    assert conformal_quantile([], alpha=0.1) == np.inf


@pytest.mark.parametrize("unit", [1, 10, 1000])
def test_weighted_quantile_agrees_with_rationals(unit):
    rng = np.random.default_rng(unit)
    for _ in range(150):
        m, alpha = rng.integers(1, 25), rng.choice([0.1, 0.2, 0.25, 0.3, 0.7])
        scores, weights = rng.integers(6, size=m).astype(float), rng.integers(4, size=m) / unit
        test_weights = np.arange(1, 6) / unit
        expected = [exact_weighted_quantile(scores, weights, w, alpha) for w in test_weights]
        found = conformal_quantile(scores, alpha=alpha, weights=weights, test_weights=test_weights)
        assert found.tolist() == expected


@pytest.mark.parametrize("weight", [1e-300, 0.1, 1e308])
def test_equal_weights_give_the_plain_quantile(weight):
    for m, alpha in [(9, 0.1), (29, 0.1), (79, 0.05), (149, 0.18), (8, 0.1), (99_999, 0.1)]:
        scores, weights = np.arange(m, dtype=float), np.full(m, weight)
        for test_weights in ([weight], [weight, 0.0]):
            found = weighted_upper_quantile(scores, weights, np.array(test_weights), alpha)
            assert found[0] == upper_quantile(scores, alpha)


def test_weighted_quantile_is_infinite_without_enough_weight():
    scores, ones = np.arange(20.0), np.ones(20)
    found = weighted_upper_quantile(scores, ones, np.array([2.0, 3.0, np.inf]), 0.1)
    assert found.tolist() == [19, np.inf, np.inf]
    assert weighted_upper_quantile(scores, 0 * ones, np.zeros(1), 0.1)[0] == np.inf
    assert weighted_upper_quantile(scores[:0], ones[:0], np.ones(1), 0.1)[0] == np.inf


def test_nan_never_gives_a_finite_quantile():
    clean, spoiled = np.arange(1.0, 40), np.append(np.arange(1.0, 39), np.nan)
    with pytest.raises(ValueError, match="NaN"):
        upper_quantile(spoiled, 0.1)
    for arrays in [(spoiled, clean, clean), (clean, spoiled, clean), (clean, clean, spoiled)]:
        with pytest.raises(ValueError, match="NaN"):
            weighted_upper_quantile(*arrays, 0.1)


def test_effective_sample_size():
    assert effective_sample_size(np.full(7, 1e200)) == 7
    assert effective_sample_size(np.array([1.0, 3.0, 0.0])) == pytest.approx(1.6)


def test_guarantee_uses_the_actual_size():
    assert rank_guarantee(49, 0.1)[:2] == pytest.approx((0.9, 0.92))
    assert rank_guarantee(5, 0.1).upper == rank_guarantee(49, 0.1, False).upper == 1


def test_smoothed_p_value_spreads_ties():
    scores = np.array([1.0, 2.0, 2.0, 3.0])
    assert smoothed_p_value(scores, 2.0, 0.5) == pytest.approx((1 + 0.5 * 3) / 5)
    weighted = smoothed_p_value(scores, 2.0, 0.25, np.array([1.0, 2.0, 3.0, 4.0]), 6.0)
    assert weighted == pytest.approx((4 + 0.25 * 11) / 16)


def test_every_test_point_can_be_the_pivot():
    counts = np.bincount([pivot_point(4, seed)[0] for seed in range(4000)])
    assert np.abs(counts - 1000).max() < 4 * np.sqrt(4000 * 3 / 16)


def test_split_is_a_partition_with_the_share_as_written():
    train, calibration = random_split(100, 0.29, 1)
    assert len(train) == 29
    assert sorted([*train, *calibration]) == list(range(100))
    assert not np.array_equal(train, random_split(100, 0.29, 2).train)
