"""Least squares and ridge regression.

The normal equations are solved when LAPACK finds them well conditioned, and the singular value
decomposition takes over when it does not.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from simstudy.numerics.arrays import EPSILON, FloatArray
from simstudy.numerics.compiled import compiled
from simstudy.parameters import NonNegative

from .base import Learner, require_finite

# The normal equations then keep about ten digits.
LEAST_RECIPROCAL_CONDITION = 1e-6


@dataclass(frozen=True, eq=False, slots=True)
class LinearModel:
    coefficients: FloatArray
    intercept: float

    def predict(self, X: FloatArray) -> FloatArray:
        return X @ self.coefficients + self.intercept


@dataclass(frozen=True)
class LeastSquares(Learner):
    """Least squares. Of several solutions, it takes the one whose slopes have the least norm.

    Parameters
    ----------
    intercept : bool
        Whether to fit an intercept.

    Examples
    --------
    >>> from simstudy.methods.conformal import split_conformal
    >>> x = np.arange(100.0)
    >>> split_conformal(x, 2 * x, [50], learner=LeastSquares(), rng=1).prediction.round()
    array([100.])
    """

    intercept: bool = True

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> LinearModel:
        return _fit(X, y, 0.0, self.intercept)


@dataclass(frozen=True)
class Ridge(Learner):
    """Ridge regression, which minimises ``RSS + penalty |b|^2``. Columns are not standardised.

    Parameters
    ----------
    penalty : float
        The same as scikit-learn's `alpha`.
    intercept : bool
        Whether to fit an intercept, which is never penalised.

    Examples
    --------
    >>> from simstudy.methods.conformal import split_conformal
    >>> x = np.arange(100.0)
    >>> split_conformal(x, 2 * x, [50], learner=Ridge(penalty=2), rng=1).prediction.round()
    array([100.])
    """

    penalty: NonNegative = 1.0
    intercept: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.penalty < np.inf:
            raise ValueError(f"penalty must be finite and not negative, not {self.penalty!r}")

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> LinearModel:
        return _fit(X, y, self.penalty, self.intercept)


def _fit(X: FloatArray, y: FloatArray, penalty: float, intercept: bool) -> LinearModel:
    Z, response, means, mean = X, y, None, 0.0
    if intercept:
        (Z, means), mean = centre_columns(X), y.sum() / len(y)
        response = y - mean
    slopes = _by_normal_equations(Z, response, penalty, intercept)
    if slopes is None:
        require_finite(X, y)
        slopes = _by_decomposition(Z, response, penalty, X)
    return LinearModel(slopes, 0.0 if means is None else float(mean - means @ slopes))


def centre_columns(X: FloatArray) -> tuple[FloatArray, FloatArray]:
    """X less its column means, and those means. A constant column becomes exactly zero."""
    rows = np.ascontiguousarray(X, np.float64).view()
    rows.setflags(write=False)
    Z, means = np.empty(X.shape), np.zeros(X.shape[1])
    _centre(rows, Z, means)
    return Z, means


def centre_data(
    intercept: bool, X: FloatArray, y: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """X less its means, those means, and the mean of y; without an intercept the means are zero."""
    if intercept:
        return *centre_columns(X), float(y.sum()) / len(y)
    return np.ascontiguousarray(X, np.float64).view(), np.zeros(X.shape[1]), 0.0


@compiled
def _centre(X: FloatArray, Z: FloatArray, means: FloatArray) -> None:
    n, p = X.shape
    for i in range(n):
        for j in range(p):
            means[j] += X[i, j] - X[0, j]
    for j in range(p):
        means[j] = X[0, j] + means[j] / n
    for i in range(n):
        for j in range(p):
            Z[i, j] = X[i, j] - means[j]


def _by_normal_equations(
    Z: FloatArray, y: FloatArray, penalty: float, is_centred: bool
) -> FloatArray | None:
    n, p = Z.shape
    if p <= n - is_centred:
        return _solve(Z.T @ Z, penalty, y @ Z)
    kernel = Z @ Z.T
    if is_centred:
        # Centring leaves the constant vector in the null space. Filling it changes no solution.
        kernel += kernel.trace() / n**2
    dual = _solve(kernel, penalty, y)
    return None if dual is None else dual @ Z


def _solve(gram: FloatArray, penalty: float, right: FloatArray) -> FloatArray | None:
    if penalty:
        gram.flat[:: len(gram) + 1] += penalty
    *_, solution, condition, _, _, info = lapack.dposvx(gram.T, right, overwrite_a=True)
    return solution[:, 0] if info == 0 and condition > LEAST_RECIPROCAL_CONDITION else None


def scaled_svd(Z: FloatArray, X: FloatArray) -> tuple[FloatArray, ...]:
    """U, values, V and scale with Z / scale = U diag(values) V', cut to the numerical rank.

    Z is X or its centred form. Dividing by the norms of X gives every column the same rounding
    error, so that the rank does not depend on the columns' units.
    """
    scale = np.linalg.norm(X, axis=0)
    scale[scale == 0] = 1.0
    U, values, Vt = np.linalg.svd(Z / scale, full_matrices=False)
    rank = np.count_nonzero(values > max(Z.shape) * EPSILON * max(values[0], 1.0))
    return U[:, :rank], values[:rank], Vt[:rank].T, scale


def _by_decomposition(Z: FloatArray, y: FloatArray, penalty: float, X: FloatArray) -> FloatArray:
    """Both the ridge and the minimum-norm slopes lie in the row space, where they are unique."""
    _, values, V, scale = scaled_svd(Z, X)
    if len(values) == 0:
        return np.zeros(len(V))
    basis = row_space(V, scale)
    stacked = np.vstack([Z @ basis, np.sqrt(penalty) * np.eye(len(values))])
    Q, R = qr(stacked, mode="economic")
    return basis @ solve_triangular(R, y @ Q[: len(y)])


def row_space(V: FloatArray, scale: FloatArray) -> FloatArray:
    """An orthonormal basis for the span of scale * V.

    Only collinear columns are mixed: rounding errors in the others would be magnified by the ratio
    of the scales.
    """
    is_collinear = _collinear(V)
    alone, mixed = np.flatnonzero(~is_collinear), np.flatnonzero(is_collinear)
    basis = np.zeros(V.shape)
    basis[alone, np.arange(len(alone))] = 1.0
    if rank := V.shape[1] - len(alone):
        mixed = mixed[np.argsort(-scale[mixed])]
        span = np.linalg.svd(V[mixed], full_matrices=False)[0][:, :rank] * scale[mixed, None]
        basis[mixed, len(alone) :] = qr(span, mode="economic", pivoting=True)[0]
    return basis


def _collinear(V: FloatArray) -> np.ndarray:
    """Which coordinate axes lie outside the span of V's orthonormal columns."""
    outside = np.ones(len(V), bool)
    near = np.flatnonzero((V**2).sum(axis=1) > 0.5)
    remainder = V[near] @ V.T
    remainder[np.arange(len(near)), near] -= 1
    outside[near] = np.linalg.norm(remainder, axis=1) > 1e-11
    return outside
