"""The LASSO over a grid of penalties, each fit starting from the one before."""

import numpy as np

from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray, as_matrix, as_vector

from .quadratic import minimise
from .solver import solve_lasso


def solve_path(X: FloatArray, y: FloatArray, weights: FloatArray, logistic: bool) -> FloatArray:
    """One row of coefficients for each row of `weights`, which multiply the |b_j|."""
    if not logistic:
        return _solve_least_squares_path(X, y, weights)
    X, y, coefs = as_matrix(X, "X"), as_vector(y, "y"), [np.empty(0)]
    for row in as_matrix(weights, "the penalty"):
        coefs.append(solve_lasso(X, y, row, logistic, coefs[-1])[0])
    return np.array(coefs[1:])


def _solve_least_squares_path(X: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    """The Gram matrix of a working set, and one Cholesky factor, serve the whole path."""
    n, p = X.shape
    room = min(p, 3 * n)
    members, columns, gram = np.empty(0, np.intp), np.empty((room, n)), np.empty((room, room))
    factor, active, size = np.empty((min(n, p) + 2,) * 2), np.empty(p, np.intp), 0
    coef, coefs, outside = np.zeros(p), np.zeros(weights.shape), np.ones(p, bool)
    score = c = y @ X
    for penalty, solution in zip(weights, coefs, strict=True):
        while True:
            if (old := len(members)) < p:
                # With more rows than columns, the whole Gram matrix is cheaper than the scores.
                new = np.arange(p) if n > p else _worst_violators(score, penalty, outside, old)
                outside[new], members = False, np.append(members, new)
                if (used := len(members)) > len(gram):
                    more = min(p, 2 * used) - len(gram)
                    columns, gram = np.pad(columns, ((0, more), (0, 0))), np.pad(gram, (0, more))
                columns[old:used] = X.T[new]
                gram[old:used, :used] = columns[old:used] @ columns[:used].T
                gram[:old, old:used] = gram[old:used, :old].T
            size = minimise(gram, c[members], penalty[members], coef, factor, active, size)
            if used == p:
                break
            score = (y - coef[:used] @ columns[:used]) @ X
            if not (outside & (abs(score) > penalty)).any():
                break
        solution[members] = coef[:used]
    return coefs


def _worst_violators(
    score: FloatArray, penalty: FloatArray, outside: BoolArray, size: int
) -> IntArray:
    """The columns outside the working set whose scores most exceed their penalties.

    They at most double the set.
    """
    over = np.flatnonzero(outside & (abs(score) > penalty))
    return over[np.argsort(penalty[over] / abs(score[over]))[: max(size, 64)]]
