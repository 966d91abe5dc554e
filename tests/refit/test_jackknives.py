import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from refit.designs import DESIGNS, draw, fitted
from sklearn.neighbors import KNeighborsRegressor

import simstudy
from simstudy.contracts import sharing
from simstudy.methods.conformal import cv_plus_interval, jackknife_interval, left_out
from simstudy.methods.conformal.entries import jackknife
from simstudy.methods.learners import Lasso, LeastSquares, Ridge

LINEAR = [LeastSquares(), LeastSquares(False), Ridge(2.0), Ridge(0.1, False), Ridge(1e-9)]


def by_definition(fit, X, y, X_test, folds, rank):
    table, residuals = np.empty((len(X_test), len(y))), np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        predict = fit(X[~held], y[~held])
        table[:, held] = predict(X_test)[:, None]
        residuals[held] = abs(y[held] - predict(X[held]))
    centre, quantile = fit(X, y)(X_test), np.sort(residuals)[rank - 1]
    return {
        "plus": (np.sort(table - residuals)[:, -rank], np.sort(table + residuals)[:, rank - 1]),
        "minmax": (table.min(axis=1) - quantile, table.max(axis=1) + quantile),
        "plain": (centre - quantile, centre + quantile),
    }


def assert_ends(sets, expected):
    assert_allclose([sets.lower, sets.upper], expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("learner", LINEAR, ids=repr)
@pytest.mark.parametrize("design", DESIGNS)
def test_closed_forms_agree_with_refitting(design, learner):
    def fit(X, y):
        return fitted(learner, X, y)

    # At alpha = 0.06 the ends are the extremes, which the rows of leverage one tend to set.
    for seed, (alpha, rank) in enumerate([(0.06, 17), (0.2, 15), (0.5, 9)]):
        data, options = draw(design, seed), {"alpha": alpha, "learner": learner}
        for variant, ends in by_definition(fit, *data, np.arange(17), rank).items():
            assert_ends(jackknife_interval(*data, variant=variant, **options), ends)
        for count in (2, 5, 17):
            folds = np.arange(17) % count
            ends = by_definition(fit, *data, folds, rank)["plus"]
            assert_ends(cv_plus_interval(*data, folds=folds, **options), ends)


@pytest.mark.parametrize("learner", [LeastSquares(), Lasso(20.0)], ids=repr)
@pytest.mark.parametrize("count", [7, 299])
def test_pruning_keeps_the_order_statistics_under_heavy_tails(learner, count):
    rng = np.random.default_rng(1)
    X, y, X_test = rng.standard_t(2, (299, 4)), rng.standard_t(2, 299), rng.standard_t(2, (900, 4))
    folds = np.arange(299) % count
    expected = by_definition(lambda *rows: fitted(learner, *rows), X, y, X_test, folds, 270)
    assert_ends(
        cv_plus_interval(X, y, X_test, folds=folds, learner=learner, alpha=0.1), expected["plus"]
    )
    if count == 299:
        for variant, ends in expected.items():
            assert_ends(
                jackknife_interval(X, y, X_test, variant=variant, learner=learner, alpha=0.1), ends
            )


def test_a_scikit_learner_in_runs_of_test_points(monkeypatch):
    monkeypatch.setattr(left_out, "MOST_PREDICTIONS", 200)
    data, learner = draw("tall", 0, n_test=30), KNeighborsRegressor(3)
    expected = by_definition(lambda *rows: learner.fit(*rows).predict, *data, np.arange(17), 15)
    for variant, ends in expected.items():
        assert_ends(jackknife_interval(*data, alpha=0.2, variant=variant, learner=learner), ends)


def test_the_table_is_never_formed():
    data = draw("tall", 0, n=4000, n_test=4000)
    tracemalloc.start()
    for variant in ("plus", "minmax"):
        jackknife_interval(*data, variant=variant, alpha=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 8 / 10


def test_an_outcome_that_ties_with_an_end_is_covered():
    # Every held-out prediction is below 0.7, so the upper end is 0.7 in exact arithmetic.
    for n in range(20, 60):
        y = np.where(np.arange(n) < n // 3, 0.7, 0.1)
        assert jackknife_interval(np.zeros(n), y, [0.0], alpha=0.1).contains([0.7])


def test_guarantees():
    data = draw("tall", 0, n=50)
    assert jackknife_interval(*data, variant="plain", alpha=0.1).guarantee is None
    assert jackknife_interval(*data, alpha=0.1).guarantee[:2] == pytest.approx((0.8, 1))
    assert jackknife_interval(*data, variant="minmax", alpha=0.1).guarantee[:2] == pytest.approx(
        (0.9, 1)
    )
    assert cv_plus_interval(*data, alpha=0.1).guarantee[:3] == pytest.approx((0.6, 1, True))
    assert not cv_plus_interval(*data, folds=np.arange(50) < 3, alpha=0.1).guarantee.exact


def test_fold_labels_may_be_text():
    data, folds = draw("tall", 0), np.arange(17) % 3
    named = cv_plus_interval(*data, folds=np.array(["c", "a", "b"])[folds], alpha=0.1)
    assert_allclose(named.upper, cv_plus_interval(*data, folds=folds, alpha=0.1).upper)


@pytest.mark.parametrize(
    ("folds", "message"),
    [(1, "from 2 to"), (18, "17, not 18"), ([0] * 17, "different"), ([0, 1], "each of the 17")],
)
def test_bad_folds_are_named(folds, message):
    with pytest.raises(ValueError, match=message):
        cv_plus_interval(*draw("tall", 0), folds=folds)


def test_levels_and_variants_share_their_fits(monkeypatch):
    fits = []

    def counted(learner, *arguments):
        fits.append(learner)
        return learner.train(*arguments[:2])

    data = simstudy.Prediction(*draw("tall", 0))
    sharing.freeze(data)
    monkeypatch.setattr(left_out, "fit_any", counted)
    monkeypatch.setattr(sharing.current, "results", {})
    first = jackknife(data, 0.1, 0, Lasso(), "plus")
    jackknife(data, 0.2, 0, Lasso(), "minmax")
    assert_array_equal(jackknife(data, 0.1, 0, Lasso(), "plus").upper, first.upper)
    assert len(fits) == 17
