from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from refit.designs import DESIGNS, draw, fitted
from sklearn import linear_model
from sklearn.neighbors import KNeighborsRegressor

from simstudy.methods.conformal import full_conformal, full_conformal_p_values, full_exact
from simstudy.methods.learners import Lasso, Learner, LeastSquares, Logistic, Ridge
from simstudy.methods.learners.linear import LinearModel

LEARNERS = [
    LeastSquares(),
    LeastSquares(False),
    Ridge(2.0),
    Ridge(0.01, False),
    Lasso(2.0),
    Lasso(0.3, False),
]


def refitted_p_value(learner, X, y, x, trial, weights):
    X, y = np.vstack([X, x]), np.append(y, trial)
    residuals = np.abs(y - fitted(learner, X, y)(X))
    return weights @ (residuals >= residuals[-1] - 1e-10 * np.abs(y).max()) / weights.sum()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
@pytest.mark.parametrize("design", DESIGNS)
def test_exact_sets_agree_with_refitting(design, learner, weighted):
    """Trials lie just to either side of every end, and at random from near to very far."""
    rng = np.random.default_rng(0)
    for seed, alpha in enumerate([0.13, 0.4]):
        X, y, X_test = draw(design, seed)
        w = rng.exponential(size=22) if weighted else np.ones(22)
        options = {"weights": w[:17], "test_weights": w[17:]} if weighted else {}
        sets = full_conformal(X, y, X_test, alpha=alpha, learner=learner, **options)
        for j, x in enumerate(X_test):
            ends = np.ravel(sets.pieces(j))
            ends = ends[np.isfinite(ends)]
            step = 1e-4 * (1 + np.abs(ends))
            far = 3 + rng.standard_normal(6) * np.geomspace(1, 1e4, 6)
            for trial in [*(ends - step), *(ends + step), *far]:
                p = refitted_p_value(learner, X, y, x, trial, np.append(w[:17], w[17 + j]))
                assert sets.contains(np.full(5, trial))[j] == (p > alpha), (seed, j, trial)


@pytest.mark.parametrize("learner", LEARNERS[:4], ids=repr)
@pytest.mark.parametrize("design", DESIGNS)
def test_p_values_agree_with_refitting(design, learner):
    X, y, X_test = draw(design, 3)
    outcomes = [y[0], y[2], 2.0, 4.0, -30.0]
    expected = [
        refitted_p_value(learner, X, y, x, trial, np.ones(18))
        for x, trial in zip(X_test, outcomes, strict=True)
    ]
    assert_allclose(full_conformal_p_values(X, y, X_test, outcomes, learner=learner), expected)


def heavy_tails(n):
    rng = np.random.default_rng(2)
    return rng.standard_t(2, (n, 4)), rng.standard_t(2, n), rng.standard_t(2, (900, 4))


@pytest.mark.parametrize("n", [19, 299])
def test_equal_weights_change_nothing_where_the_rank_is_an_integer(n):
    plain = full_conformal(*heavy_tails(n), alpha=0.1)
    equal = full_conformal(
        *heavy_tails(n), weights=np.full(n, 0.1), test_weights=np.full(900, 0.1), alpha=0.1
    )
    assert_allclose([plain.lower, plain.upper], [equal.lower, equal.upper], atol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_pruned_selection_agrees_with_the_sweep(weighted, monkeypatch):
    w = np.random.default_rng(0).exponential(size=1199).round(1) ** 2
    options = {"weights": w[:299], "test_weights": w[299:]} if weighted else {}
    selected = full_conformal(*heavy_tails(299), **options, alpha=0.1)
    monkeypatch.setattr(full_exact, "NESTED", 0.0)
    swept = full_conformal(*heavy_tails(299), **options, alpha=0.1)
    assert_allclose([selected.lower, selected.upper], [swept.lower, swept.upper], atol=1e-9)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_discrete_outcomes_are_covered_on_every_data_set(learner):
    """Holding out each row in turn must cover a share 1 - alpha of them, ties and all."""
    for seed in range(8):
        X, y, _ = draw("groups", seed, n=20)
        y = 0.1 * y
        covered = [
            full_conformal(
                np.delete(X, i, 0), np.delete(y, i), X[[i]], alpha=0.3, learner=learner
            ).contains(y[[i]])
            for i in range(20)
        ]
        assert np.sum(covered) >= 14


def test_a_tie_far_along_the_lasso_path_keeps_the_set_unbounded():
    """Rounding breaks this tie unless the tolerance grows along the path."""
    rng, learner = np.random.default_rng(1299), Lasso(0.1)
    X, y = rng.integers(2, size=(16, 16)).astype(float), rng.integers(4, size=15).astype(float)
    assert refitted_p_value(learner, X[:15], y, X[15], 1e4, np.ones(16)) == 5 / 16
    assert full_conformal(X[:15], y, X[15:], alpha=0.25, learner=learner).contains([1e4])


@pytest.mark.parametrize("learner", [LeastSquares(), linear_model.LinearRegression()], ids=repr)
def test_the_residuals_of_an_interpolating_refit_tie_however_far_the_outcome(learner):
    data, outcomes = draw("wide", 5, n_test=4), [1e6, -1e6, 1e9, -1e9]
    p = full_conformal_p_values(*data, outcomes, learner=learner, closed_form=False, rng=0)
    assert_array_equal(p, 1)


def test_an_interpolating_fit_gives_the_whole_line_and_no_upper_bound():
    for learner in (LeastSquares(), linear_model.LinearRegression(), KNeighborsRegressor(1)):
        sets = full_conformal(*draw("wide", 0, n_test=2), alpha=0.2, learner=learner, rng=0)
        assert sets.pieces(0) == sets.pieces(1) == [(-np.inf, np.inf)]
        assert sets.guarantee.upper == 1


def test_guarantees():
    data = draw("tall", 0, n=19, n_test=19)
    assert full_conformal(*data, alpha=0.1).guarantee[:3] == pytest.approx((0.9, 0.95, True))
    assert full_conformal(*data, closed_form=False, alpha=0.1).guarantee[:3] == (0.9, 1, False)
    estimated = full_conformal(*data, weight_learner=Logistic(), alpha=0.1)
    assert (estimated.guarantee.exact, estimated.pivot) == (False, None)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("design", ["tall", "far"])
def test_the_search_encloses_the_exact_set_closely(design, weighted):
    data, options = draw(design, 0), {"alpha": 0.3}
    if weighted:
        options |= {"weights": np.linspace(0, 2, 17), "test_weights": np.linspace(0.1, 2, 5)}
    exact = full_conformal(*data, **options)
    found = full_conformal(*data, learner=linear_model.LinearRegression(), rng=0, **options)
    assert (found.lower <= exact.lower).all() and (found.upper >= exact.upper).all()
    assert_array_equal(np.isinf(found.lengths()), np.isinf(exact.lengths()))
    assert_allclose(found.lengths(), exact.lengths(), rtol=2e-3)


def test_the_search_finds_a_set_far_narrower_than_the_outcomes():
    X, noise, X_test = draw("tall", 0)
    y = 1e6 * X[:, 0] + noise
    found = full_conformal(X, y, X_test, alpha=0.2, closed_form=False, rng=0)
    assert_allclose(found.lengths(), full_conformal(X, y, X_test, alpha=0.2).lengths(), rtol=2e-3)


@dataclass(frozen=True)
class FitsTheFirstRows(Learner):
    def train(self, X, y, seed):
        return LinearModel(np.linalg.lstsq(X[:8], y[:8])[0], 0.0)


def test_p_values_stay_valid_for_a_learner_that_depends_on_the_order():
    # Were the new row always last, eight residuals would be 0 and the mean p-value 2 / 11.
    rng = np.random.default_rng(0)
    p = [
        full_conformal_p_values(X[1:], y[1:], X[:1], y[:1], learner=FitsTheFirstRows(), rng=rng)
        for X, y in zip(rng.normal(size=(200, 11, 8)), rng.normal(size=(200, 11)), strict=True)
    ]
    assert np.mean(p) > 0.5


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("design", ["tall", "wide"])
def test_the_lasso_learner_agrees_with_scikit_learn(design, intercept):
    X, y, X_test = draw(design, 0)
    peer = linear_model.Lasso(2 / 17, fit_intercept=intercept, tol=1e-13, max_iter=100_000)
    ours = Lasso(2.0, intercept).train(X, y).predict(X_test)
    assert_allclose(ours, peer.fit(X, y).predict(X_test), atol=1e-8)
    assert X.flags.writeable
