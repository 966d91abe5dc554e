"""Survival bounds against their definition, and on degenerate input."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from simstudy.methods.learners.classifiers import Logistic
from simstudy.methods.learners.quantiles import LinearQuantiles
from simstudy.methods.survival import LogNormalSurvival, naive_survival_bounds, survival_bounds


def follow_up(X, c0):
    return np.exp(-0.3 * np.exp(X[:, 0] / 2) * c0)


def sample(seed, n=160, n_test=12):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 2))
    survival = np.exp(1 + 0.4 * X[:, 0] + 0.8 * rng.standard_normal(n))
    censoring = rng.standard_exponential(n) / (0.3 * np.exp(X[:, 0] / 2))
    return X, np.minimum(survival, censoring), censoring, rng.standard_normal((n_test, 2))


def bounds_by_definition(X, time, censoring, X_test, quantile, chance, c0, alpha):
    """The least t in [0, c0] whose weighted conformal p-value exceeds alpha, in exact sums."""
    kept = censoring >= c0
    scores = np.minimum(quantile(X[kept]), c0) - np.minimum(time[kept], c0)
    weights = np.array([1 / Fraction(p) for p in chance(X[kept])])
    bounds = []
    for q, p in zip(np.minimum(quantile(X_test), c0), chance(X_test), strict=True):
        own = 1 / Fraction(p)
        accepted = [
            q - score
            for score in [*scores, np.inf]
            if own + weights[scores >= score].sum() > Fraction(str(alpha)) * (own + weights.sum())
        ]
        bounds.append(min(max(min(accepted), 0), c0))
    return bounds


def fitted_quantile(X, time, censoring, alpha):
    fit = LogNormalSurvival().fit_censored(X, time, time < censoring)
    return lambda points: fit.quantile(points, alpha)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("c0", "alpha"), [(0.5, 0.1), (1.5, 0.2), (3.0, 0.1), (5.0, 0.05)])
@pytest.mark.parametrize("whole_days", [False, True])
def test_bounds_invert_the_weighted_p_value(seed, c0, alpha, whole_days):
    X, time, censoring, X_test = sample(seed)
    if whole_days:
        time, censoring = np.floor(time), np.floor(censoring)
    quantile = fitted_quantile(X[:70], time[:70], censoring[:70], alpha)
    expected = bounds_by_definition(
        X[70:], time[70:], censoring[70:], X_test, quantile, lambda X: follow_up(X, c0), c0, alpha
    )
    found = survival_bounds(
        X, time, censoring, X_test, alpha=alpha, c0=c0, follow_up=follow_up, train=np.arange(70)
    )
    assert found.lower == pytest.approx(expected, abs=1e-12)
    assert np.isposinf(found.upper).all()
    assert found.guarantee.exact


@pytest.mark.parametrize("seed", range(3))
def test_estimated_weights_and_an_ordinary_quantile_learner(seed):
    X, time, censoring, X_test = sample(seed, n=301)
    followed = censoring[:150] >= 2
    classifier = LogisticRegression(C=1e12, tol=1e-12).fit(X[:150], followed)
    regressor = QuantileRegressor(quantile=0.17, alpha=0)
    regressor.fit(X[:150][followed], np.minimum(time[:150][followed], 2))
    expected = bounds_by_definition(
        *(X[150:], time[150:], censoring[150:], X_test),
        quantile=regressor.predict,
        chance=lambda X: classifier.predict_proba(X)[:, 1],
        c0=2,
        alpha=0.17,
    )
    found = survival_bounds(
        *(X, time, censoring, X_test),
        alpha=0.17,
        c0=2,
        survival_learner=LinearQuantiles(),
        censoring_learner=Logistic(shrink=False),
        train=np.arange(150),
    )
    assert found.lower == pytest.approx(expected, abs=1e-7)
    assert not found.guarantee.exact


@pytest.mark.parametrize("seed", range(3))
def test_naive_bounds_are_one_sided_cqr(seed):
    X, time, _, X_test = sample(seed, n=100)
    fit = QuantileRegressor(quantile=0.2, alpha=0).fit(X[:51], time[:51])
    correction = np.sort(fit.predict(X[51:]) - time[51:])[40 - 1]  # (49 + 1) * 0.8
    found = naive_survival_bounds(
        X, time, X_test, alpha=0.2, quantile_learner=LinearQuantiles(), train=np.arange(51)
    )
    assert found.lower == pytest.approx(np.maximum(fit.predict(X_test) - correction, 0), abs=1e-7)


@pytest.mark.parametrize("options", [{"follow_up": follow_up}, {}])
def test_c0_is_chosen_without_the_calibration_and_test_rows(options):
    first, chosen = sample(0, n=600), set()
    for seed in range(1, 6):
        *other, X_test = sample(seed, n=600)
        mixed = [np.concatenate([a[:300], b[300:]]) for a, b in zip(first, other, strict=False)]
        found = survival_bounds(*mixed, X_test, train=np.arange(300), rng=0, **options, alpha=0.1)
        fixed = survival_bounds(
            *mixed, X_test, c0=found.c0, train=np.arange(300), **options, alpha=0.1
        )
        assert np.array_equal(found.lower, fixed.lower)
        chosen.add(found.c0)
    assert len(chosen) == 1


@pytest.mark.parametrize("learner", [LogNormalSurvival(), LinearQuantiles()])
def test_c0_is_neither_too_low_to_tell_nor_too_high_to_calibrate(learner):
    found = survival_bounds(
        *sample(1, n=1000),
        c0=[0.05, 2, 40, 1e4],
        follow_up=follow_up,
        survival_learner=learner,
        rng=0,
        alpha=0.1,
    )
    assert found.c0 == 2


def test_a_candidate_whose_weights_cannot_be_estimated_is_passed_over():
    X, time, censoring, X_test = sample(1, n=400)
    X[:, 1] = (censoring < 0.1) + np.random.default_rng(0).random(400) / 2
    options = {"censoring_learner": Logistic(shrink=False), "rng": 0}
    with pytest.raises(ValueError, match="separate the two classes"):
        survival_bounds(X, time, censoring, X_test, c0=0.1, **options, alpha=0.1)
    assert survival_bounds(X, time, censoring, X_test, c0=[0.1, 2], **options, alpha=0.1).c0 == 2


def test_any_model_of_censored_times_can_be_the_learner():
    class ExponentialModel:
        def fit_censored(self, X, time, event):
            self.rate = event.sum() / time.sum()
            return self

        def quantile(self, X, level):
            return np.full(len(X), -np.log1p(-level) / self.rate)

    X, time, censoring, X_test = sample(0)
    found = survival_bounds(
        *(X, time, censoring, X_test),
        c0=2,
        follow_up=follow_up,
        survival_learner=ExponentialModel(),
        train=np.arange(70),
        alpha=0.1,
    )
    expected = bounds_by_definition(
        *(X[70:], time[70:], censoring[70:], X_test),
        quantile=lambda X: np.ones(len(X)),
        chance=lambda X: follow_up(X, 2),
        c0=2,
        alpha=0.1,
    )
    assert found.lower == pytest.approx(expected)


@pytest.mark.parametrize(("followed", "informative"), [(0, False), (8, False), (9, True)])
def test_a_bound_needs_enough_followed_rows(followed, informative):
    X, time = np.zeros((30, 1)), np.ones(30)
    censoring = np.where(np.arange(30) < 10 + followed, 3.0, 1.0)
    found = survival_bounds(
        X, time, censoring, X[:1], c0=2, follow_up=lambda X, c0: 0.5, train=np.arange(10), alpha=0.1
    )
    assert found.lower == pytest.approx([1.0 if informative else 0.0])
    assert found.contains([1.0]).all()


def test_a_point_that_is_never_followed_gets_no_bound():
    X, time, censoring, _ = sample(2)
    found = survival_bounds(
        X,
        time,
        censoring,
        [[0, 0], [0, 99]],
        c0=1,
        follow_up=lambda X, c0: X[:, 1] < 99,
        rng=0,
        alpha=0.1,
    )
    assert found.lower[0] > 0
    assert found.lower[1] == 0


def test_if_nobody_dies_the_bound_is_the_end_of_follow_up():
    X, _, _, X_test = sample(3)
    found = survival_bounds(X, np.full(160, 5), np.full(160, 5), X_test, rng=0, alpha=0.1)
    assert found.lower == pytest.approx(5)
    assert found.contains(np.full(12, 5)).all()


def conformal(X, time, censoring, X_test):
    return survival_bounds(X, time, censoring, X_test, rng=0, alpha=0.1).lower


def naive(X, time, censoring, X_test):
    return naive_survival_bounds(X, time, X_test, rng=0, alpha=0.1).lower


@pytest.mark.parametrize("bounds", [conformal, naive])
class TestDegenerateInput:
    @pytest.mark.parametrize("unit", [1e-8, 1e8])
    def test_units(self, bounds, unit):
        X, time, censoring, X_test = sample(4, n=400)
        expected = bounds(X, time, censoring, X_test)
        assert expected.max() > 0
        found = bounds(X / unit, time * unit, censoring * unit, X_test / unit)
        assert found / unit == pytest.approx(expected, abs=1e-5)

    @pytest.mark.parametrize("convert", [np.int64, np.float32, pd.DataFrame, np.ndarray.tolist])
    def test_types(self, bounds, convert):
        arrays = [np.round(10 * array) for array in sample(5, n=300)]
        assert np.array_equal(bounds(*map(convert, arrays)), bounds(*arrays))

    @pytest.mark.parametrize("n", [1, 2, 3])
    def test_tiny_samples_give_no_bound(self, bounds, n):
        assert (bounds(*sample(6, n=n)) == 0).all()

    @pytest.mark.parametrize("value", [0.0, 0.1, 7.0])
    def test_constants(self, bounds, value):
        found = bounds(np.ones((60, 2)), np.full(60, value), np.full(60, 9.0), np.ones((3, 2)))
        assert found == pytest.approx(value)
        assert (found <= value).all()

    def test_useless_columns(self, bounds):
        X, time, censoring, X_test = sample(7, n=400)
        wide, wide_test = (np.column_stack([Z, np.full(len(Z), 0.1)]) for Z in (X, X_test))
        expected = bounds(X, time, censoring, X_test)
        assert bounds(wide, time, censoring, wide_test) == pytest.approx(expected, abs=0.01)

    @pytest.mark.parametrize(("place", "name"), [(0, "X"), (1, "time"), (3, "X_test")])
    def test_infinite_values(self, bounds, place, name):
        arrays = sample(8)
        arrays[place][2] = np.inf
        with pytest.raises(
            ValueError, match=rf"^{name}\[2.* is inf|of {name} is inf at position 2"
        ):
            bounds(*arrays)

    def test_bad_times(self, bounds):
        X, time, censoring, X_test = sample(9)
        with pytest.raises(ValueError, match="no time can be negative"):
            bounds(X, time - 1, censoring, X_test)
        with pytest.raises(ValueError, match="time has 159 values"):
            bounds(X, time[1:], censoring, X_test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"c0": 0}, "c0 must be one or more positive"),
        ({"c0": []}, "c0 must be one or more positive"),
        ({"c0": np.nan}, "c0.* is nan"),
        ({"alpha": 1.0}, "alpha must lie"),
        ({"follow_up": np.ones(160)}, "follow_up must be a function"),
        ({"follow_up": lambda X, c0: 2.0}, "follow_up must give probabilities"),
        ({"follow_up": lambda X, c0: [0.5, 0.5]}, "follow_up has 2 values"),
        ({"follow_up": lambda X, c0: 0.0}, "follow_up gives probability 0"),
        ({"c0": 1e4, "survival_learner": LinearQuantiles()}, "no training row has a censoring"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        survival_bounds(*sample(10), rng=0, **options)


def test_an_event_indicator_is_not_taken_for_the_censoring_time():
    X, time, censoring, X_test = sample(11)
    with pytest.raises(ValueError, match="not an event indicator"):
        survival_bounds(X, time, time < censoring, X_test)
