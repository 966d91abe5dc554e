import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

import simstudy
from simstudy.contracts.data import Stream
from simstudy.methods.online import aci, aci_levels, dtaci, dtaci_levels, entries
from simstudy.methods.online.levels import GAMMAS, aci_guarantee
from simstudy.scenarios.online import stream


def brute_aci(scores, alpha, gamma, window, sliding):
    alpha, gamma = Fraction(str(alpha)), Fraction(str(gamma))
    level, rows = alpha, []
    for t in range(window, len(scores)):
        past = [-np.inf, *sorted(scores[t - window : t] if sliding else scores[:window]), np.inf]
        threshold = past[min(max(math.ceil((window + 1) * (1 - level)), 0), window + 1)]
        rows.append((float(level), threshold, scores[t] > threshold))
        level += gamma * (alpha - int(scores[t] > threshold))
    return np.array(rows).T


def brute_dtaci(beta, alpha, adaptive):
    gammas, complexity = np.array(GAMMAS), np.log(8000) + 1
    levels, weights, path, losses = np.full(8, alpha), np.full(8, 1 / 8), [], []
    eta = np.sqrt(3 * complexity / 500) / (alpha * (1 - alpha))
    for value in beta:
        path.append(weights @ levels)
        loss = alpha * (value - levels) - np.minimum(value - levels, 0)
        if adaptive and len(losses) >= 500:
            eta = np.sqrt(complexity / np.sum(np.square(losses[-500:])))
        losses.append(weights @ loss)
        weights = weights * np.exp(-eta * loss)
        weights = 0.999 * weights / weights.sum() + 0.001 / 8
        levels = levels + gammas * (alpha - (levels > value))
    return path


@pytest.mark.parametrize("seed", range(40))
def test_aci_equals_exact_arithmetic_with_ties_and_levels_on_a_rank(seed):
    rng = np.random.default_rng(seed)
    window, sliding = int(rng.choice([1, 2, 9, 19, 49, 99])), seed % 2 == 0
    alpha, gamma = rng.choice([0.1, 0.29, 0.7]), rng.choice([0, 0.005, 0.05, 0.5, 2])
    scores = (rng.normal(size=400) + np.repeat(rng.normal(size=4), 100)).round(seed % 3)
    sets = aci(scores, alpha=alpha, window=window, sliding=sliding, gamma=gamma)
    level, threshold, miss = brute_aci(scores, alpha, gamma, window, sliding)
    assert_allclose(sets.level, level, atol=1e-12)
    assert_array_equal(sets.threshold, threshold)
    assert_array_equal(sets.miss, miss)


@pytest.mark.parametrize("eta", ["fixed", "adaptive"])
def test_dtaci_follows_its_definition(eta):
    beta = np.random.default_rng(0).random(1200) ** np.repeat([1, 4, 0.5], 400)
    assert_allclose(dtaci_levels(beta, alpha=0.2, eta=eta), brute_dtaci(beta, 0.2, eta != "fixed"))


def test_dtaci_with_one_step_size_is_aci():
    y = np.random.default_rng(0).normal(size=900)
    one = dtaci(y, alpha=0.1, window=99, gammas=[0.01])
    assert_array_equal(one.threshold, aci(y, alpha=0.1, window=99, gamma=0.01).threshold)


def test_a_huge_learning_rate_gives_finite_levels():
    beta = np.random.default_rng(0).random(500)
    assert np.isfinite(dtaci_levels(beta, alpha=0.1, eta=1e9, mixing=0.0)).all()


@pytest.mark.parametrize("move", ["just_outside", "on_the_edge", "far", "centre"])
def test_the_bound_holds_against_an_adversary_who_sees_each_set(move):
    rng, options = np.random.default_rng(1), {"alpha": 0.2, "window": 20, "gamma": 0.2}
    prediction = rng.normal(size=320) * 100
    y = prediction + rng.normal(size=320)
    for t in range(20, 320):
        edge = aci(y[: t + 1], prediction[: t + 1], **options).upper[-1]
        edge = edge if np.isfinite(edge) else prediction[t] + 1
        moves = {"just_outside": np.nextafter(edge, np.inf), "on_the_edge": edge, "far": edge + 9}
        y[t] = moves.get(move, prediction[t])
    sets, bound = aci(y, prediction, **options), aci_guarantee(0.2, 0.2, 300)
    covered = (sets.lower <= y[20:]) & (y[20:] <= sets.upper)
    assert_array_equal(covered, ~sets.miss)
    assert 0.79 < bound.lower <= covered.mean() <= bound.upper < 0.82


@pytest.mark.parametrize("sliding", [True, False])
@pytest.mark.parametrize("method", [entries.fixed_level, entries.aci, entries.dtaci])
def test_a_method_sees_only_the_past(method, sliding):
    rng = np.random.default_rng(0)
    data = stream(rng, rng, "noise", n=100, steps=300).data
    sets = method(data, 0.1, 0, sliding=sliding)
    for step in (0, 1, 150, 299):
        X, y = data.X.copy(), data.y.copy()
        y[100 + step :] = rng.normal(size=300 - step) * rng.choice([0.01, 50], 300 - step)
        X[101 + step :] += 7
        changed = method(Stream(X, y, 100), 0.1, 0, sliding=sliding)
        assert_array_equal(changed.lower[: step + 1], sets.lower[: step + 1])
        assert_array_equal(changed.upper[: step + 1], sets.upper[: step + 1])


@pytest.mark.parametrize("function", [aci, dtaci])
def test_degenerate_streams(function):
    whole = np.random.default_rng(0).integers(-5, 6, 400)
    options = {"alpha": 0.1, "window": 39}
    plain = function(whole.astype(float), np.zeros(400), **options)
    for y in (whole, whole.astype(np.float32), pd.DataFrame(whole), list(whole)):
        assert_array_equal(function(y, np.zeros(400), **options).upper, plain.upper)
    for scale in (1e-8, 1e8):
        assert_allclose(function(whole * scale, 0 * whole, **options).upper, plain.upper * scale)
    for y, prediction in ((whole * 0.1, np.full(400, 0.7)), (np.ones(400), np.ones(400))):
        sets = function(y, prediction, **options)
        assert_array_equal((sets.lower <= y[39:]) & (y[39:] <= sets.upper), ~sets.miss)
    assert function([1, 2], alpha=0.1, window=1).threshold == [np.inf]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: aci([1, np.nan, 2], alpha=0.1, window=1), r"y\[1\] is nan"),
        (lambda: aci([1, 2], [1], alpha=0.1, window=1), "prediction has 1 values"),
        (lambda: aci([1, 2], alpha=0.1, window=2), "window must be"),
        (lambda: aci([1, 2], alpha=1.5, window=1), "alpha must"),
        (lambda: aci([1, 2], alpha=0.1, window=1, gamma=-1), "gamma must"),
        (lambda: dtaci([1, 2], alpha=0.1, window=1, gammas=[]), "gammas must"),
        (lambda: dtaci([1, 2], alpha=0.1, window=1, eta="fast"), "unknown eta"),
        (lambda: dtaci([1, 2], alpha=0.1, window=1, mixing=2), "mixing must"),
        (lambda: aci_levels([0.5, 3], alpha=0.1), "beta must"),
        (lambda: entries.aci(Stream(np.ones((9, 1)), np.ones(9), 1), 0.1, 0), "history"),
        (lambda: entries.aci(Stream(np.eye(5), np.r_[1, 2, 3, 4, np.nan], 4), 0.1, 0), "finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_jumping_errors_have_the_papers_p_values():
    rng = np.random.default_rng(0)
    data = stream(rng, rng, "jumping", n=2, steps=120_000).data
    missed = (np.abs(data.y - data.X[:, 0])[2:] > 1.644854).reshape(12, -1).mean(axis=1)
    expected = ndtr(
        np.array([0.075, -0.075] * 2 + [1.5, -1.5] * 2 + [0.075, -0.075] * 2) - 1.281552
    )
    assert (np.abs(missed - expected) < 4 * np.sqrt(expected * (1 - expected) / 10_000)).all()


def test_the_study_shows_its_point():
    results = simstudy.run(study="online", scenario="jumping_stream", replications=40, workers=1)
    rows = results.summary.set_index("method")
    assert results.check() == []
    assert rows.verdict[["fixed_level", "aci"]].tolist() == ["violated", "consistent"]
    error = rows.local_coverage_error
    assert error["dtaci"] < error["aci"] < error["fixed_level"]
