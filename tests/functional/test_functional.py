import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simstudy
from simstudy.contracts.data import Curves
from simstudy.methods.common.splitting import random_split
from simstudy.methods.functional import entries, l2_full_band, l2_split_band, sup_norm_band

GRID = np.array([0.0, 0.1, 0.4, 0.5, 1.0])
WEIGHTS = np.array([0.1, 0.2, 0.2, 0.3, 0.5]) / 1.3
FUNCTIONS = [
    l2_full_band,
    partial(l2_split_band, rng=0),
    *(partial(sup_norm_band, modulation=name, rng=0) for name in ("constant", "sd", "max")),
]


def sample(seed, n):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 5)).cumsum(axis=1), 1.3 * rng.normal(size=(300, 5)).cumsum(axis=1)


def q_plus(scores):
    return [*sorted(scores), np.inf][math.ceil((len(scores) + 1) * 3 / 4) - 1]


@pytest.mark.parametrize("n", [2, 3, 7, 30])
def test_the_full_set_is_that_of_refitting_the_mean(n):
    z, new = sample(n, n)
    new = np.vstack([new, z])
    expected = []
    for curve in new:
        augmented = np.vstack([z, curve])
        scores = ((augmented - augmented.mean(axis=0)) ** 2 * WEIGHTS).sum(axis=1)
        expected.append(np.mean(scores >= scores[-1]) > 0.25)
    assert_array_equal(l2_full_band(z, alpha=0.25, grid=GRID).contains(new), expected)


@pytest.mark.parametrize("function", FUNCTIONS[:2])
def test_a_spike_leaves_the_set_at_its_envelope(function):
    z, _ = sample(0, 200)
    band = function(z, alpha=0.25, grid=GRID)
    centre = (band.lower + band.upper) / 2
    for spikes in (np.diag(band.upper - centre), np.diag(band.lower - centre)):
        assert band.contains(centre + 0.97 * spikes).all()
        assert not band.contains(centre + 1.000001 * spikes).any()


def test_the_split_set_follows_its_definition():
    z, new = sample(0, 41)
    train, calibration = (z[rows] for rows in random_split(41, 0.5, 7))
    quantile = q_plus((calibration - train.mean(axis=0)) ** 2 @ WEIGHTS)
    band = entries.l2_split(Curves(z, GRID), 0.25, 7)
    assert_array_equal(band.contains(new), (new - train.mean(axis=0)) ** 2 @ WEIGHTS <= quantile)
    assert_allclose(band.upper, train.mean(axis=0) + np.sqrt(quantile / WEIGHTS))


@pytest.mark.parametrize("modulation", ["constant", "sd", "max"])
def test_sup_norm_bands_follow_their_definition(modulation):
    z, _ = sample(0, 41)
    train, calibration = (z[rows] for rows in random_split(41, 0.5, 7))
    centre = train.mean(axis=0)
    norms = [max(abs(curve - centre)) for curve in train]
    typical = [abs(c - centre) for c, v in zip(train, norms, strict=True) if v <= q_plus(norms)]
    scale = {"constant": 1, "sd": train.std(axis=0), "max": np.max(typical, axis=0)}[modulation]
    half = scale * q_plus([max(abs(curve - centre) / scale) for curve in calibration])
    band = entries.sup_norm(Curves(z, GRID), 0.25, 7, modulation)
    assert_allclose([band.lower, band.upper], [centre - half, centre + half])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_degenerate_curves(function):
    whole = np.random.default_rng(0).integers(-9, 10, (60, 4))
    whole[:, 0] = 3
    plain = function(whole.astype(float), alpha=0.1)
    for z in (whole, whole.astype(np.float32), pd.DataFrame(whole)):
        assert_array_equal(function(z, alpha=0.1).upper, plain.upper)
    for scale in (1e-8, 1e8):
        assert_allclose(function(whole * scale, alpha=0.1).upper, plain.upper * scale)
    constant = function(np.full((40, 3), 0.1), alpha=0.1)
    assert constant.contains([[0.1] * 3, [0.1, 0.1, 0.11]]).tolist() == [True, False]
    few = function(whole[:4], alpha=0.1)
    assert (few.upper == np.inf).all() and few.contains([1e9] * 4)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("points", [1, 7])
def test_curves_that_tie_with_the_quantile_are_covered(function, points):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        two = rng.normal(size=(2, points)) * 10.0 ** rng.integers(-3, 4, (2, 1)) + seed
        band = function(np.tile(two, (40, 1)), alpha=0.1)
        assert band.contains(two).all()
        assert ((band.lower <= two) & (two <= band.upper)).all()
        assert band.guarantee.upper == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sup_norm_band([[1, np.nan]], alpha=0.1), r"z\[0, 1\] is nan"),
        (lambda: sup_norm_band([1, 2, 3], alpha=0.1), "one curve per row"),
        (lambda: sup_norm_band(np.eye(3), alpha=0.1, modulation="iqr"), "unknown modulation"),
        (lambda: l2_split_band(np.eye(3), alpha=0.1, grid=[0, 1, 1]), "strictly increasing"),
        (lambda: l2_split_band(np.eye(3), alpha=0.1, grid=[0, 1]), "grid has 2 values"),
        (lambda: l2_full_band([[1, 2]], alpha=0.1), "at least 2 curves"),
        (lambda: l2_full_band(np.eye(3), alpha=0.1).contains([1, 2]), "2 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("replications", [150, pytest.param(4000, marks=pytest.mark.calibration)])
def test_only_the_l2_envelope_widens_with_the_grid(replications):
    results = simstudy.run(study="functional", replications=replications, workers=1)
    assert results.check() == []
    # From an independent simulation of 2000 replications, whose own error is allowed for.
    widths = {
        "l2_split": [21.8, 43.6, 87.4],
        "sup_norm": [6.32, 6.33, 6.34],
        "sup_norm_constant": [7.14, 7.15, 7.17],
    }
    for method, expected in widths.items():
        rows = results.summary[results.summary.method == method]
        error = rows.length_mean_se * np.sqrt(1 + replications / 2000)
        assert (abs(rows.length_mean - expected) < 4 * error).all()
        assert (abs(rows.coverage - 0.9) < 4 * rows.coverage_se).all()
