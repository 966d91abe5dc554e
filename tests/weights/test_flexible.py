"""The default model of estimated weights, against true log odds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from simstudy.methods.learners import FlexibleLogistic, Logistic
from simstudy.methods.learners.classifiers import clip_odds

RNG = np.random.default_rng(0)
X, UNIFORM = RNG.standard_normal((4000, 12)), RNG.random(4000)
LOG_ODDS = {
    "square": 1 - X[:, 3] ** 2,
    "product": X[:, 0] * X[:, 7],
    "wave": 1.5 * np.sin(3 * X[:, 5]),
    "radius": 0.15 * ((X**2).sum(axis=1) - 12),
    "oblique square": 0.05 * X.sum(axis=1) ** 2 - 0.6,
}


def fit_chances(X, labels, learner=None):
    return (learner or FlexibleLogistic()).train(X, labels.astype(float)).predict(X)


@pytest.mark.parametrize("name", LOG_ODDS)
def test_each_kind_of_term_is_found(name):
    truth = expit(LOG_ODDS[name])
    flexible, linear = (
        np.mean((fit_chances(X, truth > UNIFORM, learner) - truth) ** 2)
        for learner in (FlexibleLogistic(), Logistic())
    )
    assert flexible < linear / 5


def test_a_probability_may_level_off():
    truth = np.clip(0.5 + 0.6 * X[:, 0] * X[:, 1], 0.2, 0.8)
    low, high = np.quantile(fit_chances(X, truth > UNIFORM), [0.01, 0.99])
    assert 0.1 < low < 0.25 and 0.75 < high < 0.9


def test_a_linear_truth_mostly_keeps_the_linear_fit():
    kept = 0
    for seed in range(30):
        labels = np.random.default_rng(seed + 1).random(600) < expit(X[:600, 0])
        kept += np.allclose(fit_chances(X[:600], labels), fit_chances(X[:600], labels, Logistic()))
    assert kept >= 10


def test_units_order_and_useless_columns_change_nothing():
    labels = expit(LOG_ODDS["square"] + LOG_ODDS["wave"]) > UNIFORM
    expected = fit_chances(X, labels)
    assert_allclose(fit_chances((X * np.geomspace(1e-8, 1e8, 12))[:, ::-1], labels), expected, 1e-6)
    padded = np.column_stack([X, np.full(4000, 0.1), np.full(4000, np.nan)])
    assert_allclose(fit_chances(padded, labels), expected, atol=0.02)


def test_added_terms_stay_constant_beyond_the_data():
    model = FlexibleLogistic().train(X[:, 3:4], 1.0 * (expit(LOG_ODDS["square"]) > UNIFORM))
    far = logit(model.predict(np.array([[10.0], [20.0], [30.0]])))
    assert far[2] - far[1] == pytest.approx(far[1] - far[0])


def test_being_missing_is_a_feature():
    missing = X[:, 1] > 0.5
    chances = fit_chances(
        np.where(missing, np.nan, X[:, 0])[:, None], 0.2 + 0.6 * missing > UNIFORM
    )
    assert_allclose([chances[missing].mean(), chances[~missing].mean()], [0.8, 0.2], atol=0.04)


@pytest.mark.parametrize(
    "design",
    [np.ones((40, 2)), X[:2], X[:40, :1] > 0, np.tile(X[:40], 9), np.exp(5 * X[:400]), X[:400, :1]],
    ids=["constant", "two rows", "binary", "wide", "skewed", "one column"],
)
def test_degenerate_designs_and_separated_classes(design):
    design = design.astype(float)
    order = np.argsort(np.abs(design[:, 0]), kind="stable")
    chances = fit_chances(design[order], np.arange(len(design)) >= len(design) / 2)
    assert np.isfinite(chances).all() and chances.mean() == pytest.approx(0.5)


def test_the_clip_follows_the_base_rate():
    assert_allclose(clip_odds(np.array([0, 0.2, 1]), 0.5), [1 / 99, 0.25, 99])
    assert_allclose(clip_odds(np.array([0, 1 / 2001, 1]), 1 / 1001), [1 / 99e3, 1 / 2000, 0.099])
