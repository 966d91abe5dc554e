"""Coverage with estimated weights, under curved and under linear shifts."""

from functools import partial

import numpy as np
import pytest
from scipy.special import expit, ndtr
from sklearn.linear_model import LogisticRegression

from simstudy.methods.conformal import weighted_conformal
from simstudy.methods.learners import LinearQuantiles, Logistic
from simstudy.methods.survival import survival_bounds
from simstudy.methods.treatment import counterfactual_intervals

# Each design takes a generator and perhaps a classifier, and returns coverage less its level.


def normal(rng, shape):
    return rng.standard_normal(shape)


def covered(sets, X, spread):
    ends = (np.array([sets.lower, sets.upper]) - X[:, 0]) / spread(X)
    return np.mean(ndtr(ends[1]) - ndtr(ends[0]))


def shift(move, spread, p, rng, classifier=None, n=1000, n_test=500, draw=normal):
    X, X_test = draw(rng, (n, p)), move(draw(rng, (n_test, p)))
    y = X[:, 0] + spread(X) * rng.standard_normal(n)
    sets = weighted_conformal(X, y, X_test, alpha=0.1, weight_learner=classifier, rng=rng)
    return covered(sets, X_test, spread) - 0.9


def censoring(location, rate, p, rng, classifier=None, n=2000, c0=None):
    X, X_test = normal(rng, (n, p)), normal(rng, (500, p))
    limit = rng.exponential(1 / rate(X))
    time = np.minimum(rng.lognormal(location(X), 0.7), limit)
    options = {"censoring_learner": classifier} if classifier else {}
    sets = survival_bounds(X, time, limit, X_test, alpha=0.1, c0=c0, rng=rng, **options)
    with np.errstate(divide="ignore"):
        return ndtr((location(X_test) - np.log(sets.lower)) / 0.7).mean() - 0.9


def assignment(propensity, spread, p, rng, classifier=None, n=2000):
    X, X_test = normal(rng, (n, p)), normal(rng, (500, p))
    treated, y = rng.random(n) < propensity(X), X[:, 0] + spread(X) * rng.standard_normal(n)
    options = {"propensity_learner": classifier} if classifier else {}
    sets = counterfactual_intervals(
        X, treated, y, X_test, quantile_learner=LinearQuantiles(), rng=rng, **options
    )
    return covered(sets, X_test, spread) - 0.95


def first(X):
    return X[:, 0]


def diagonal(X):
    return X.sum(axis=1) / np.sqrt(X.shape[1])


def v_shaped(X):
    return 0.5 + np.abs(X[:, 0])


def correlate(X):
    return np.column_stack([X[:, 0], 0.8 * X[:, 0] + 0.6 * X[:, 1], X[:, 2:]])


def linear_shift(index, p):
    slopes = index(np.eye(p))
    return partial(shift, lambda X: X + 0.8 * slopes, lambda X: np.exp(index(X) / 2), p)


def linear_censoring(index, p):
    return partial(
        censoring, lambda X: 2 - 0.4 * index(X), lambda X: 0.15 * np.exp(index(X) / 2), p
    )


def linear_assignment(index, p):
    return partial(assignment, lambda X: expit(-index(X)), lambda X: np.exp(index(X) / 2), p)


curved_censoring = partial(
    censoring, lambda X: 2 - 0.4 * X[:, 0] ** 2, lambda X: 0.1 * (1 + X[:, 0] ** 2)
)
CURVED = {
    "wider test points": partial(shift, lambda X: 1.5 * X, v_shaped, 1),
    "curved censoring": partial(curved_censoring, 1),
    "quadratic propensity": partial(
        assignment, lambda X: expit(1 - 0.8 * X[:, 0] ** 2), v_shaped, 2
    ),
}
MORE_CURVED = {
    "new correlation": partial(shift, correlate, lambda X: 0.3 + np.abs(X[:, 0] + X[:, 1]), 5),
    "mass at both ends": partial(
        shift,
        lambda X: np.column_stack([np.sin(np.pi / 2 * X[:, 0]), X[:, 1:]]),
        lambda X: 0.2 + 2 * X[:, 0] ** 4,
        3,
        draw=lambda rng, shape: rng.uniform(-1, 1, shape),
    ),
    "periodic censoring": partial(
        censoring,
        lambda X: 1.5 - 0.8 * np.sin(3 * X[:, 0]),
        lambda X: 0.15 * np.exp(np.sin(3 * X[:, 0])),
        5,
    ),
    "propensity by quadrant": partial(
        assignment,
        lambda X: np.where(X[:, 0] * X[:, 1] > 0, 0.8, 0.2),
        lambda X: np.where(X[:, 0] * X[:, 1] > 0, 1, 2.5),
        4,
    ),
    "propensity with steps": partial(
        assignment,
        lambda X: np.where(np.abs(X[:, 1] - 0.5) < 0.5, 0.15, 0.6),
        lambda X: np.where(np.abs(X[:, 1] - 0.5) < 0.5, 3, 1),
        10,
    ),
    "heavier tails": partial(
        shift, lambda X: np.column_stack([np.sinh(X[:, 0]), X[:, 1:]]), v_shaped, 6
    ),
    "skewed features": partial(
        shift,
        lambda X: X * [2, 1, 0.7],
        lambda X: 0.3 + np.sqrt(X[:, 0]),
        3,
        draw=lambda rng, shape: rng.gamma(1.5, size=shape),
    ),
    "censoring by an interaction": partial(
        censoring,
        lambda X: 1.8 - 0.6 * np.tanh(X[:, 0] * X[:, 1]),
        lambda X: 0.12 * np.exp(np.tanh(X[:, 0] * X[:, 1])),
        4,
    ),
    "censoring beyond a threshold": partial(
        censoring, lambda X: 2 - (X[:, 2] > 0.7), lambda X: np.where(X[:, 2] > 0.7, 0.3, 0.08), 8
    ),
    "propensity within a ring": partial(
        assignment,
        lambda X: 0.15 + 0.65 * np.exp(-(X[:, 0] ** 2 + X[:, 1] ** 2) / 1.5),
        lambda X: 0.3 + np.hypot(X[:, 0], X[:, 1]),
        6,
    ),
    "censoring near the centre": partial(
        censoring,
        lambda X: 2 - 1.2 * np.exp(-(X[:, 1] ** 2)),
        lambda X: 0.06 + 0.25 * np.exp(-(X[:, 1] ** 2)),
        3,
        n=1500,
    ),
    "censoring in one corner": partial(
        censoring,
        lambda X: 1.8 - 0.9 * (X[:, :2] > 0).all(axis=1),
        lambda X: 0.1 + 0.2 * (X[:, :2] > 0).all(axis=1),
        3,
    ),
    "a cluster of test points": partial(
        shift,
        lambda X: np.where(np.arange(len(X))[:, None] % 3, X, 1.2 + 0.5 * X),
        lambda X: np.exp((X[:, 0] + X[:, 1]) / 3),
        4,
    ),
}
LINEAR = {
    f"{design.__name__}, {index.__name__} of {p}": design(index, p)
    for design in (linear_shift, linear_censoring, linear_assignment)
    for index, p in [(first, 1), (diagonal, 10), (first, 100), (diagonal, 100)]
}


def simulate(design, replications, classifier=None):
    return np.array([design(np.random.default_rng(i), classifier) for i in range(replications)])


def error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


@pytest.mark.parametrize("name", CURVED)
def test_the_default_follows_what_a_linear_model_misses(name):
    default, linear = (simulate(CURVED[name], 15, each) for each in (None, Logistic()))
    assert default.mean() > -3 * error(default) > linear.mean()


def test_odds_are_clipped_relative_to_the_base_rate():
    design = partial(linear_shift(first, 1), n=10_000, n_test=20)
    for classifier in LogisticRegression(), LogisticRegression(class_weight="balanced"):
        excess = simulate(design, 25, classifier)
        assert excess.mean() > -3 * error(excess) > -0.05


def test_estimated_weights_do_not_draw_c0_to_where_few_rows_are_followed():
    """Beyond c0 = 3 the true bound is flat, so a larger c0 can win by noise alone."""
    caps = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, limit = normal(rng, (1000, 1)), rng.exponential(10, 1000)
        time = np.minimum(rng.lognormal(1.5, 0.7, 1000), limit)
        caps.append(survival_bounds(X, time, limit, X[:1], alpha=0.1, rng=rng).c0)
    # Without the handicap, the last of the nine deciles, 23, is as likely as any other.
    assert np.mean(caps) < 6


def test_a_linear_shift_loses_nothing():
    design = linear_shift(diagonal, 30)
    gain = simulate(design, 20) - simulate(design, 20, Logistic())
    assert gain.mean() - 3 * error(gain) > -0.01


@pytest.mark.calibration
@pytest.mark.parametrize("name", CURVED | MORE_CURVED)
def test_curved_designs_are_covered(name):
    design = (CURVED | MORE_CURVED)[name]
    excess = simulate(design, 120 if design.func is censoring else 200)
    assert excess.mean() > -0.015 and error(excess) < 0.005


@pytest.mark.calibration
@pytest.mark.parametrize("classifier", [None, LogisticRegression()], ids=repr)
def test_few_test_points_are_covered(classifier):
    excess = simulate(partial(linear_shift(first, 1), n=10_000, n_test=20), 150, classifier)
    assert excess.mean() - 2 * error(excess) > -0.015


@pytest.mark.calibration
@pytest.mark.parametrize("c0", [None, 2, 7, 15])
def test_coverage_does_not_rest_on_the_choice_of_c0(c0):
    """The largest mean bound favours the c0 whose weights are most underestimated."""
    excess = simulate(partial(curved_censoring, 10, c0=c0), 60)
    assert excess.mean() - 2 * error(excess) > -0.015


@pytest.mark.calibration
@pytest.mark.parametrize("name", LINEAR)
def test_linear_designs_lose_little_to_the_linear_model(name):
    design = LINEAR[name]
    replications = 24 if design.func is censoring and design.args[-1] == 100 else 50
    gain = simulate(design, replications) - simulate(design, replications, Logistic())
    assert gain.mean() > -0.01
