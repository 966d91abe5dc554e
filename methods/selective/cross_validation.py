"""The LASSO over a grid of penalties, and the choice among them by cross-validation."""

import numpy as np

from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, as_matrix, as_vector

from ..lasso.quadratic import minimise
from ..lasso.solver import solve_lasso

FOLDS = 10
GRID_SIZE = 50


def penalty_grid(
    X: FloatArray, y: FloatArray, relative: FloatArray, logistic: bool, size: int
) -> FloatArray:
    """Summed-scale penalties, geometric from the one at which no penalised column is active."""
    penalised = relative > 0
    shut_out = as_vector(np.where(penalised, np.finfo(float).max, 0), "weights")
    score = solve_lasso(X, y, shut_out, logistic, np.empty(0))[1]
    largest = np.max(np.abs(score[penalised]) / relative[penalised], initial=0)
    if largest == 0:
        raise ValueError("no penalty selects anything: y is unrelated to every penalised column")
    # Just above the first knot, so that rounding does not decide what is selected there.
    return largest * (1 + 1e-6) * np.geomspace(1, 1e-3 if len(X) > X.shape[1] else 1e-2, size)


def solutions(
    X: FloatArray, y: FloatArray, relative: FloatArray, logistic: bool, penalties: FloatArray
) -> FloatArray:
    """One row of coefficients for each penalty. Each fit starts from the one before."""
    all_weights = as_matrix(np.outer(penalties, relative), "the penalty")
    if not logistic and len(X) > X.shape[1]:
        gram, c = as_matrix(X.T @ X, "X'X"), as_vector(y @ X, "X'y")
        return _on_one_gram_matrix(gram.copy(), c.copy(), all_weights)
    coefs = [np.empty(0)]
    for weights in all_weights:
        coefs.append(solve_lasso(X, y, weights, logistic, coefs[-1])[0])
    return np.array(coefs[1:])


def _on_one_gram_matrix(gram: FloatArray, c: FloatArray, all_weights: FloatArray) -> FloatArray:
    """A least-squares path needs the rows only once, and one Cholesky factor that it updates."""
    p = len(c)
    coef, coefs = np.zeros(p), np.empty(all_weights.shape)
    factor, active, size = np.empty((p, p)), np.empty(p, np.intp), 0
    for row, weights in zip(coefs, all_weights.copy(), strict=True):
        size = minimise(gram, c, weights, coef, factor, active, size)
        row[:] = coef
    return coefs


def cross_validated_weights(
    X: FloatArray, y: FloatArray, relative: FloatArray, logistic: bool, seed: int
) -> FloatArray:
    """The penalty with the least held-out deviance. Folds are fitted at the same lambda / n."""
    n = len(y)
    if n < FOLDS:
        raise ValueError(f"cross-validation needs at least {FOLDS} rows, not {n}")
    grid = penalty_grid(X, y, relative, logistic, GRID_SIZE)
    folds = stream(seed, "penalty folds").permutation(n) % FOLDS
    deviance = np.zeros(len(grid))
    for fold in range(FOLDS):
        kept = folds != fold
        rows = as_matrix(X[kept], "X"), as_vector(y[kept], "y")
        eta = solutions(*rows, relative, logistic, grid * kept.mean()) @ X[~kept].T
        loss = np.logaddexp(0, eta) - y[~kept] * eta if logistic else (y[~kept] - eta) ** 2
        deviance += loss.sum(axis=1)
    return as_vector(grid[deviance.argmin()] * relative, "the penalty")
