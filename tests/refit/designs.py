"""Awkward designs, and fits written from the definitions, for holding the closed forms against."""

import numpy as np

from simstudy.methods.learners import Lasso


def _gaussian(p):
    return lambda rng, rows, n: rng.standard_normal((rows, p(n)))


def _collinear(rng, rows, n):
    X = rng.standard_normal((rows, 3))
    return np.column_stack([X, X[:, 0], X[:, 1] - 2 * X[:, 2], np.full(rows, 0.3), np.zeros(rows)])


def _singletons(rng, rows, n):
    """Levels seen once in training (leverage one), of which one recurs, and one never seen."""
    levels = np.zeros((rows, 3))
    levels[[0, 1, n, n + 1], [0, 1, 0, 2]] = 1
    return np.column_stack([rng.standard_normal((rows, 2)), levels])


def _repeated_wide(rng, rows, n):
    X = rng.standard_normal((rows, n + 4))
    X[[1, n, n + 1]] = X[0], X[0], X[2]
    return X


def _far(rng, rows, n):
    X = rng.standard_normal((rows, 3))
    X[n:] *= np.geomspace(2, 40, rows - n)[:, None]
    return X


def _outlier(rng, rows, n):
    X = rng.standard_normal((rows, 3))
    X[0, 0] = 1e5
    return X


DESIGNS = {
    "tall": _gaussian(lambda n: 3),
    "nearly square": _gaussian(lambda n: n - 2),
    "one short": _gaussian(lambda n: n - 1),
    "square": _gaussian(lambda n: n),
    "wide": _gaussian(lambda n: 2 * n),
    "collinear": _collinear,
    "singletons": _singletons,
    "repeated wide": _repeated_wide,
    "far": _far,
    "outlier": _outlier,
    "groups": lambda rng, rows, n: np.eye(3)[rng.permutation(rows) % 3],
    "constant": lambda rng, rows, n: np.zeros((rows, 2)),
}


def draw(design, seed, n=17, n_test=5):
    rng = np.random.default_rng(seed)
    X = DESIGNS[design](rng, n + n_test, n)
    y = 3 + X[:n, -1] + rng.standard_normal(n)
    return X[:n], np.round(y) if design == "groups" else y, X[n:]


def fitted(learner, X, y):
    """The prediction function, by the singular value decomposition."""
    if isinstance(learner, Lasso):
        return learner.train(X, y).predict
    means, mean = (X.mean(axis=0), y.mean()) if learner.intercept else (0, 0)
    U, values, Vt = np.linalg.svd(X - means, full_matrices=False)
    kept = values > 1e-12 * values[0]
    shrinkage = values[kept] / (values[kept] ** 2 + getattr(learner, "penalty", 0))
    slopes = ((y - mean) @ U[:, kept] * shrinkage) @ Vt[kept]
    return lambda points: mean + (points - means) @ slopes
