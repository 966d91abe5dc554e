"""Counterfactual and effect intervals against their definitions, and on degenerate input."""

import functools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from simstudy.methods.common.splitting import draw_seed, random_split
from simstudy.methods.learners.classifiers import Logistic
from simstudy.methods.learners.quantiles import LinearQuantiles
from simstudy.methods.treatment import (
    counterfactual_intervals,
    effect_intervals,
    seen_effect_intervals,
)

LINEAR = {"quantile_learner": LinearQuantiles()}
# A level at which no pinball loss in these tests has several minima.
ALPHA = 0.2137
WEIGHTS = {
    (1, "everyone"): lambda e: 1 / e,
    (1, "treated"): lambda e: Fraction(1),
    (1, "controls"): lambda e: (1 - e) / e,
    (0, "everyone"): lambda e: 1 / (1 - e),
    (0, "treated"): lambda e: e / (1 - e),
    (0, "controls"): lambda e: Fraction(1),
}


def propensity(X):
    return expit(0.7 * X[:, 0] - 0.2)


def sample(seed, n=200, n_test=10):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 2))
    treated = rng.random(n) < propensity(X)
    y = X[:, 1] + treated * (1 + X[:, 0]) + np.exp(X[:, 0] / 2) * rng.standard_normal(n)
    return X, treated, y, rng.standard_normal((n_test, 2))


def quantile_fit(X, y, level):
    return QuantileRegressor(quantile=level, alpha=0).fit(X, y).predict


def counterfactual(units, split, X_new, arm, population, alpha, e=propensity):
    """The outcomes whose weighted conformal p-value exceeds alpha, in exact sums."""
    X, treated, y = units
    train, held = ([row for row in rows if treated[row] == arm] for rows in split)
    fits = [quantile_fit(X[train], y[train], level) for level in (alpha / 2, 1 - alpha / 2)]
    low, high = np.sort([fit(X[held]) for fit in fits], axis=0)
    scores = np.maximum(low - y[held], y[held] - high)
    weights, new_weights = (
        np.array([WEIGHTS[arm, population](Fraction(p)) for p in e(at)]) for at in (X[held], X_new)
    )
    above = {score: weights[scores >= score].sum() for score in [*scores, np.inf]}
    total = above[scores.min()]
    reach = [
        max(s for s in above if own + above[s] > Fraction(str(alpha)) * (own + total))
        for own in new_weights
    ]
    low, high = np.sort([fit(X_new) for fit in fits], axis=0)
    return low - reach, high + reach


def given_outcome(units, split, X_new, treated_new, y_new, alpha):
    low0, high0 = counterfactual(units, split, X_new, 0, "treated", alpha)
    low1, high1 = counterfactual(units, split, X_new, 1, "controls", alpha)
    return np.where(treated_new, [y_new - high0, y_new - low0], [low1 - y_new, high1 - y_new])


def second_fold(units, seed, population, alpha):
    X, treated, y = units
    first, second = random_split(len(X), 0.5, seed, "folds")
    split = [first[rows] for rows in random_split(len(first), 0.5, seed, "first stage")]
    if population != "everyone":
        second = second[treated[second] == (population == "treated")]
    return X[second], *given_outcome(units, split, X[second], treated[second], y[second], alpha)


def assert_ends(sets, expected):
    assert np.array([sets.lower, sets.upper]) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("arm", "population"), WEIGHTS)
@pytest.mark.parametrize("known", [True, False])
def test_counterfactuals_invert_the_weighted_p_value(seed, arm, population, known):
    *units, X_test = sample(seed)
    X_test[0, 0], X_test[1, 0] = 9, -9
    classifier = LogisticRegression(C=1e12, tol=1e-12).fit(units[0][:90], units[1][:90])
    e = propensity if known else lambda X: classifier.predict_proba(X)[:, 1]
    split = np.arange(90), np.arange(90, 200)
    found = counterfactual_intervals(
        *(*units, X_test),
        alpha=ALPHA,
        arm=arm,
        population=population,
        propensity=propensity if known else None,
        propensity_learner=Logistic(shrink=False),
        train=split[0],
        **LINEAR,
    )
    assert_ends(found, counterfactual(units, split, X_test, arm, population, ALPHA, e))
    own_arm = population == ("controls", "treated")[arm]
    assert found.guarantee.exact == (known or own_arm)
    if known:
        assert np.isinf(found.upper[arm]) != own_arm


@pytest.mark.parametrize("seed", range(3))
def test_one_outcome_seen(seed):
    *units, _ = sample(seed)
    *new, _ = sample(seed + 10, n=20)
    split = np.arange(90), np.arange(90, 200)
    found = seen_effect_intervals(
        *units, *new, alpha=ALPHA, propensity=propensity, train=split[0], **LINEAR
    )
    assert_ends(found, given_outcome(units, split, *new, ALPHA))


@pytest.mark.parametrize("population", ["everyone", "treated", "controls"])
class TestNeitherOutcomeSeen:
    def found(self, arrays, construction, population):
        options = {"alpha": ALPHA, "propensity": propensity, "rng": 5, **LINEAR}
        return effect_intervals(
            *arrays, construction=construction, population=population, **options
        )

    def test_naive(self, population):
        *units, X_test = arrays = sample(0)
        split = random_split(200, 0.5, draw_seed(5))
        (low0, high0), (low1, high1) = (
            counterfactual(units, split, X_test, arm, population, ALPHA / 2) for arm in (0, 1)
        )
        assert_ends(self.found(arrays, "naive", population), [low1 - high0, high1 - low0])

    def test_nested_inexact(self, population):
        *units, X_test = arrays = sample(1, n=606)
        X, low, high = second_fold(units, draw_seed(5), population, ALPHA)
        expected = quantile_fit(X, low, 0.4)(X_test), quantile_fit(X, high, 0.6)(X_test)
        found = self.found(arrays, "nested_inexact", population)
        assert_ends(found, expected)
        assert found.guarantee is None

    def test_nested_exact(self, population):
        *units, X_test = arrays = sample(2, n=806)
        X, low, high = second_fold(units, draw_seed(5), population, ALPHA / 2)
        train, held = random_split(len(X), 0.5, draw_seed(5), "second stage")
        lo, hi = quantile_fit(X[train], low[train], 0.4), quantile_fit(X[train], high[train], 0.6)
        scores = sorted(np.maximum(lo(X[held]) - low[held], high[held] - hi(X[held])))
        reach = scores[math.ceil((len(held) + 1) * (1 - ALPHA / 2)) - 1]
        found = self.found(arrays, "nested_exact", population)
        assert_ends(found, [lo(X_test) - reach, hi(X_test) + reach])
        assert found.guarantee.exact


@pytest.mark.parametrize("construction", ["nested_exact", "nested_inexact"])
def test_nested_intervals_stay_infinite_where_overlap_fails(construction):
    def rarely_treated_on_the_right(X):
        return np.where(X[:, 0] > 0.5, 1e-4, 0.5)

    rng = np.random.default_rng(0)
    X = rng.random((2000, 1))
    treated = rng.random(2000) < rarely_treated_on_the_right(X)
    found = effect_intervals(
        *(X, treated, rng.standard_normal(2000), [0.1, 0.9]),
        construction=construction,
        propensity=rarely_treated_on_the_right,
        rng=0,
        alpha=0.1,
    )
    assert (found.lower[1], found.upper[1]) == (-np.inf, np.inf)
    assert np.isfinite(found.lengths()[0]) == (construction == "nested_inexact")


def with_outcomes_seen(X, treated, y, X_test, **options):
    size = len(X_test)
    arms = np.arange(size) % 2
    return seen_effect_intervals(X, treated, y, X_test, arms, np.zeros(size), **options)


@pytest.mark.parametrize(
    "function",
    [
        counterfactual_intervals,
        with_outcomes_seen,
        *(
            pytest.param(functools.partial(effect_intervals, construction=name), id=name)
            for name in ("naive", "nested_inexact", "nested_exact")
        ),
    ],
)
class TestDegenerateInput:
    @pytest.fixture
    def ends(self, function):
        def compute(*arrays, **options):
            sets = function(*arrays, **{"alpha": ALPHA, "rng": 0, **LINEAR, **options})
            return np.array([sets.lower, sets.upper])

        return compute

    @pytest.mark.parametrize("unit", [1e-8, 1e8])
    def test_units(self, ends, unit):
        X, treated, y, X_test = sample(3, n=606)
        expected = ends(X, treated, y, X_test)
        assert np.isfinite(expected).any()
        assert ends(X / unit, treated, y * unit, X_test / unit) / unit == pytest.approx(expected)

    @pytest.mark.parametrize("convert", [np.int64, np.float32, pd.DataFrame, np.ndarray.tolist])
    def test_types(self, ends, convert):
        X, treated, y, X_test = sample(4, n=400)
        arrays = np.round(3 * X), treated, np.round(y), np.round(3 * X_test)
        assert np.array_equal(ends(*map(convert, arrays)), ends(*arrays))

    @pytest.mark.parametrize("learner", [{}, LINEAR])
    def test_constants_give_a_point_that_holds_the_value(self, function, learner):
        treated = np.arange(400) % 2
        value = 0.0 if function is not counterfactual_intervals else 0.1
        y = np.full(400, value) + (function is not with_outcomes_seen) * 0.7 * treated
        sets = function(np.ones((400, 2)), treated, y, np.ones((2, 2)), rng=0, **learner, alpha=0.1)
        assert sets.contains(np.full(2, y[1])).all()
        assert sets.lengths() == pytest.approx(0, abs=1e-12)

    def test_a_small_sample_gives_the_whole_line(self, ends):
        X, _, y, X_test = sample(5, n=32)
        assert np.isinf(ends(X, np.arange(32) % 2, y, X_test, alpha=0.05, propensity=0.5)).all()

    @pytest.mark.parametrize("n", [1, 2, 50])
    def test_an_empty_arm(self, ends, n):
        X, _, y, X_test = sample(6, n=n)
        with pytest.raises(ValueError, match=r"among the treated|has no unit"):
            ends(X, np.zeros(n), y, X_test)

    @pytest.mark.parametrize(("place", "name"), list(enumerate(["X", "treated", "y", "X_test"])))
    def test_missing_values(self, ends, place, name):
        arrays = [array.astype(float) for array in sample(7)]
        arrays[place][2:12] = np.nan
        with pytest.raises(ValueError, match=rf"^{name}\[2.* is nan|column 0 of {name} is missing"):
            ends(*arrays)

    def test_arms_coded_one_and_two(self, ends):
        X, treated, y, X_test = sample(8)
        with pytest.raises(ValueError, match=r"treated\[\d+\] is 2.0; it must be 0 or 1"):
            ends(X, treated + 1, y, X_test)

    @pytest.mark.parametrize(
        ("wrong", "message"),
        [
            (1.0, "strictly between 0 and 1"),
            (np.full(200, 0.5), "a function of X or one number"),
            (lambda X: X[:, 0], "must give probabilities"),
            (lambda X: np.zeros(len(X)), "gives probability 0"),
        ],
    )
    def test_bad_propensities(self, ends, wrong, message):
        with pytest.raises(ValueError, match=f"propensity.*{message}"):
            ends(*sample(9), propensity=wrong)


def test_unknown_choices_are_refused():
    with pytest.raises(ValueError, match="unknown arm"):
        counterfactual_intervals(*sample(0), arm=2)
    with pytest.raises(ValueError, match="unknown population"):
        counterfactual_intervals(*sample(0), population="ATT")
    with pytest.raises(ValueError, match="unknown construction"):
        effect_intervals(*sample(0), construction="nested")
