"""The solver and the path along a line, against the KKT conditions and against each other."""

import numpy as np
import pytest
from reference_checks.selective import AS_GIVEN
from scipy.special import expit

from simstudy.methods.lasso.line import follow_line
from simstudy.methods.lasso.solver import solve_lasso
from simstudy.methods.selective import lasso_path
from simstudy.numerics.arrays import as_matrix, as_vector

KINDS = ["plain", "correlated", "binary", "duplicates", "scaled"]


def solve(X, y, weights, logistic=False):
    return solve_lasso(
        as_matrix(X, "X"), as_vector(y, "y"), as_vector(weights, "w"), logistic, np.empty(0)
    )


def problem(rng, kind, logistic=False):
    n, p = rng.integers(6, 40), rng.integers(3, 60)
    X = rng.standard_normal((n, p))
    y = X[:, 1] + rng.standard_normal(n)
    weights = np.full(p, rng.choice([0.01, 0.5, 2.0]))
    if kind == "correlated":
        X += 10 * rng.standard_normal((n, 1))
    if kind == "binary":
        X, y = (X > 0).astype(float), y.round()
    if kind == "duplicates":
        X[:, 2] = -X[:, 1]
    if kind == "scaled":
        scale = 10.0 ** rng.integers(-8, 9, p)
        X, weights = X * scale, weights * scale
    if rng.random() < 0.5:
        X[:, 0], weights[0] = 1, 0
    if logistic:
        y = np.r_[0, 1, y[2:] > 0].astype(float)
    return X, y, weights


def assert_optimal(X, y, weights, coef, logistic=False):
    score = X.T @ (y - (expit(X @ coef) if logistic else X @ coef))
    norms = np.linalg.norm(X, axis=0)
    slack = 1e-9 * norms * (1 + np.linalg.norm(y))
    used = np.abs(coef) * norms > 1e-10
    assert (np.abs(score) <= weights + slack).all()
    assert (np.abs(score - weights * np.sign(coef)) <= slack)[used].all()


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_solution_meets_the_kkt_conditions(kind, logistic):
    rng = np.random.default_rng(1)
    for _ in range(200):
        X, y, weights = problem(rng, kind, logistic)
        coef, _, active, gram, curvature = solve(X, y, weights, logistic)
        assert_optimal(X, y, weights, coef, logistic)
        assert active.tolist() == np.flatnonzero((coef != 0) | (weights == 0)).tolist()
        mean = expit(X @ coef)
        np.testing.assert_allclose(curvature, mean * (1 - mean) if logistic else 1, atol=1e-9)
        root = X[:, active] * np.sqrt(curvature)[:, None]
        norms = np.linalg.norm(root, axis=0)
        assert (np.abs(gram - root.T @ root) <= 1e-12 * np.outer(norms, norms)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_path_is_optimal_along_the_whole_line(kind):
    rng = np.random.default_rng(2)
    for _ in range(60):
        X, y, weights = problem(rng, kind)
        shift = np.eye(len(y))[0] if rng.random() < 0.5 else rng.standard_normal(len(y))
        coef, score, *_ = solve(X, y, weights)
        knots, coefs, slopes = follow_line(X.T.copy(), score, X.T @ shift, weights, coef, np.inf)
        assert knots[0] == 0 and knots[-1] == np.inf and (np.diff(knots) >= 0).all()
        for t, length, start, slope in zip(knots, np.diff(knots), coefs, slopes, strict=False):
            step = min(length / 2, 100)
            assert_optimal(X, y + (t + step) * shift, weights, start + step * slope)


@pytest.mark.parametrize("y", [[1, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]])
def test_separation_by_unpenalised_columns_is_named(y):
    X = np.column_stack([np.ones(6), [1, 2, 3, 3 + (y[2] == 0), 5, 6]])
    with pytest.raises(ValueError, match="separate"):
        solve(X, y, [0, 0], logistic=True)


def test_a_path_whose_working_set_outgrows_its_first_arrays():
    rng = np.random.default_rng(25)
    X, y = rng.standard_normal((8, 400)), rng.standard_normal(8)
    path = lasso_path(X, y, [0.01, 2.0, 0.5], penalty_scale="sum", **AS_GIVEN)
    for penalty, coef in path.iterrows():
        assert_optimal(X, y, np.full(400, penalty), coef.to_numpy())


@pytest.mark.parametrize("kind", KINDS)
def test_every_solution_on_a_grid_of_penalties_is_optimal(kind):
    rng = np.random.default_rng(20)
    for _ in range(60):
        X, y, weights = problem(rng, kind)
        penalties = rng.permutation(np.geomspace(10, 0.01, 12))
        path = lasso_path(X, y, penalties, penalty_scale="sum", weights=weights, **AS_GIVEN)
        for penalty, coef in zip(penalties, path.to_numpy(), strict=True):
            assert_optimal(X, y, penalty * weights, coef)
