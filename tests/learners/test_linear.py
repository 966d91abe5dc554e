import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.methods.learners import LeastSquares, Ridge, Spline
from simstudy.methods.learners.spline import PENALTIES, _cross_validate, _roughness


def precise_predictions(X, y, X_test, penalty, intercept):
    """Ridge in 150 digits. A vanishing penalty gives the minimum-norm fit."""
    with mpmath.workdps(150):
        Z, response, points = (mpmath.matrix(A.tolist()) for A in (X, y, X_test))
        average = mpmath.ones(1, len(y)) * intercept / len(y)
        means, mean = average * Z, (average * response)[0]
        Z -= mpmath.ones(len(y), 1) * means
        gram = Z.T * Z + mpmath.eye(Z.cols) * (penalty or mpmath.mpf(10) ** -60)
        slopes = mpmath.lu_solve(gram, Z.T * response)
        fitted = (points - mpmath.ones(points.rows, 1) * means) * slopes
        return np.array([float(value + mean) for value in fitted])


def designs():
    rng = np.random.default_rng(0)
    X, x = rng.normal(size=(25, 4)), rng.uniform(1, 2, (25, 1))
    dummies = np.eye(3)[np.arange(25) % 3]
    return {
        "plain": X,
        "scaled": X * [1e-8, 1, 1e8, 1e3],
        "offset": X + np.array([1e6, 0, 0, -1e4]),
        "polynomial": x ** np.arange(1, 7),
        "duplicate": X[:, [0, 1, 1, 2]] * [1, 1, 4, 1],
        "scaled duplicate": X[:, [0, 0, 1]] * [2.0**27, 2.0**27, 1e-8],
        "constant": np.column_stack([X, np.full(25, 0.1)]),
        "dummies": np.column_stack([dummies, 1e-6 * X[:, 0]]),
        "square": rng.normal(size=(11, 6)),
        "wide": rng.normal(size=(11, 10)),
        "wide scaled": rng.normal(size=(11, 10)) * np.logspace(5, -5, 10),
        "wide repeated rows": rng.normal(size=(10, 10))[[0, *range(10)]],
        "one row": rng.normal(size=(6, 3)),
    }


@pytest.mark.parametrize("design", designs())
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", [0, 1e-9, 2.5])
def test_linear_fits_agree_with_high_precision(design, intercept, penalty):
    rows = designs()[design]
    X, X_test = rows[:-5], rows[-5:]
    y = 3 + np.random.default_rng(1).normal(size=len(X))
    learner = Ridge(penalty, intercept) if penalty else LeastSquares(intercept)
    expected = precise_predictions(X, y, X_test, penalty, intercept)
    assert_allclose(learner.train(X, y).predict(X_test), expected, rtol=1e-7, atol=1e-7)


def test_collinear_slopes_have_least_norm():
    x = np.random.default_rng(0).normal(size=(10, 1))
    model = LeastSquares().train(x * [1, 2], 5 * x[:, 0] + 7)
    assert_allclose([*model.coefficients, model.intercept], [1, 2, 7])


@pytest.mark.parametrize("learner", [LeastSquares(), Ridge(), Spline()])
def test_nan_is_refused(learner):
    X, y = np.random.default_rng(0).normal(size=(10, 2)), np.ones(10)
    X[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        learner.train(X, y)


def test_spline_continues_a_plane_exactly():
    X = np.random.default_rng(0).uniform(size=(60, 2))
    far = np.array([[-3.0, 0.5], [0.5, 0.5], [9.0, 4.0]])
    assert_allclose(Spline().train(X, 1 + X @ [2, -3]).predict(far), 1 + far @ [2, -3], atol=1e-5)


@pytest.mark.parametrize("frequency", [1, 4])
def test_spline_follows_a_curve(frequency):
    rng = np.random.default_rng(frequency)
    X = rng.uniform(0, 2 * np.pi, (1000, 1))
    mean = np.sin(frequency * X[:, 0])
    fitted = Spline().train(X, mean + 0.3 * rng.normal(size=1000)).predict(X)
    # Twice the error of an unpenalised fit of all 23 coefficients.
    assert np.mean((fitted - mean) ** 2) < 2 * 0.3**2 * 23 / 1000


def test_spline_penalty_is_the_one_that_refitting_chooses():
    rng = np.random.default_rng(0)
    design, roughness = rng.normal(size=(20, 8)), _roughness(1, 5)
    y = design @ np.sin(np.arange(8)) + rng.normal(size=20)
    unit = np.sum(design**2) / roughness.trace()

    def solve(rows, penalty):
        A = design[rows]
        return np.linalg.solve(A.T @ A + penalty * unit * roughness, A.T @ y[rows])

    def error(penalty):
        return sum((y[i] - design[i] @ solve(np.arange(20) != i, penalty)) ** 2 for i in range(20))

    best = min(PENALTIES, key=error)
    assert PENALTIES[0] < best < PENALTIES[-1]
    assert_allclose(_cross_validate(design, roughness, y), solve(slice(None), best))
