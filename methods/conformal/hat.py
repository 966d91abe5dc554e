"""Least squares and ridge as linear maps of the response, from which refits follow in closed form.

The prediction at x is sum_i w_i(x) y_i, with w_i(x) = coordinates(x) . basis[i]. At a training
row the w_i are a row of the hat matrix H.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

import numpy as np
from scipy.linalg import lapack, qr

from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import EPSILON, BoolArray, FloatArray

from ..learners.base import Learner, check_predictions, require_finite
from ..learners.linear import (
    LEAST_RECIPROCAL_CONDITION,
    LeastSquares,
    Ridge,
    centre_data,
    row_space,
    scaled_svd,
)
from .contenders import norms

# Dividing by 1 - leverage loses too many digits below this.
LEAST_SLACK = 1e-6


class Pinned(NamedTuple):
    """The `rows` that an unpenalised fit interpolates, whatever their response.

    Their rows of I - H are penalty * left @ right.T. The penalty cancels from a held-out residual,
    which the usual formula gives as 0 / 0.
    """

    rows: BoolArray
    left: FloatArray
    right: FloatArray


class Factors(NamedTuple):
    """The slopes are root @ basis.T @ y. If `spanning`, root @ root.T is (Z'Z + penalty)^-1."""

    root: FloatArray
    basis: FloatArray
    residuals: FloatArray
    spanning: bool
    pinned: Pinned | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Hat:
    """One fit to the centred rows `Z` and the centred `response`."""

    Z: FloatArray
    means: FloatArray
    response: FloatArray
    mean: float
    penalty: float
    intercept: bool
    root: FloatArray
    basis: FloatArray
    residuals: FloatArray
    spanning: bool
    pinned: Pinned | None

    def locate(self, X: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The predictions at the rows of X, and their coordinates."""
        coordinates = _with_constant((X - self.means) @ self.root, len(self.Z), self.intercept)
        return check_predictions(
            self.mean + coordinates @ (self.response @ self.basis)
        ), coordinates

    def gain(self, X: FloatArray, coordinates: FloatArray) -> FloatArray:
        """1 + x'(Z'Z + penalty)^-1 x: a new row's residual before the refit, over that after it.

        It is infinite for a row that the refit interpolates, one outside the span of the others.
        """
        if self.spanning:
            return 1 + norms(coordinates) ** 2
        # x'(Z'Z + penalty)^-1 x = |w|^2 + |x - Z'w|^2 / penalty, in which nothing cancels.
        squares = norms(coordinates @ triangle(self.basis).T) ** 2
        remainder = X - self.means - coordinates @ (self.basis.T @ self.Z)
        rounding = 1e-9 * norms(self.Z.T) + 64 * EPSILON * np.abs(self.means)
        remainder[np.abs(remainder) <= np.outer(1 + np.sqrt(squares), rounding)] = 0
        outside = norms(remainder) ** 2
        unspanned = outside / self.penalty if self.penalty else np.where(outside > 0, np.inf, 0)
        return 1 + squares + unspanned


def triangle(matrix: FloatArray) -> FloatArray:
    """A matrix with the same Gram matrix, and few rows if it had many."""
    rows, columns = matrix.shape
    return matrix if rows <= columns + 1 else np.asarray(np.linalg.qr(matrix, "r"))


def is_linear(learner: Learner) -> TypeGuard[LeastSquares | Ridge]:
    """Whether `fit_hat` describes the learner. A subclass may fit something else."""
    return type(learner) in (LeastSquares, Ridge)


@shared
def fit_hat(learner: LeastSquares | Ridge, X: FloatArray, y: FloatArray) -> Hat:
    """Factorise the fit, by Cholesky where that is accurate and by rank-revealing steps if not."""
    count("fits")
    require_finite(X, y)
    penalty, intercept = getattr(learner, "penalty", 0.0), learner.intercept
    Z, means, mean = centre_data(intercept, X, y)
    problem = Z, y - mean, penalty, intercept
    quick = _tall if X.shape[1] < len(X) - intercept else _wide
    factors = quick(*problem) or _general(X, *problem)
    return Hat(Z, means, problem[1], mean, penalty, intercept, *factors)


def _tall(Z: FloatArray, y: FloatArray, penalty: float, intercept: bool) -> Factors | None:
    root, condition = _inverse_root(Z.T @ Z, penalty)
    if condition <= LEAST_RECIPROCAL_CONDITION:
        return None
    basis = _with_constant(Z @ root, len(Z), intercept)
    slack = 1 - norms(basis).max() ** 2
    if slack <= LEAST_SLACK or slack * condition <= 1e-2 * LEAST_RECIPROCAL_CONDITION:
        return None
    return Factors(root, basis, y - basis @ (y @ basis), True)


def _wide(Z: FloatArray, y: FloatArray, penalty: float, intercept: bool) -> Factors | None:
    n, kernel = len(Z), Z @ Z.T
    if intercept:
        # Centring leaves the constant vector in the null space: fill it, then project it out.
        kernel += kernel.trace() / n**2
    dual, condition = _inverse_root(kernel, penalty)
    if condition <= LEAST_RECIPROCAL_CONDITION:
        return None
    if intercept:
        dual -= dual.mean(axis=0)
    basis, pinned = _with_constant(dual, n, intercept), Pinned(np.ones(n, bool), dual, dual)
    return Factors(Z.T @ dual, basis, penalty * (dual @ (y @ dual)), False, pinned)


def _inverse_root(gram: FloatArray, penalty: float) -> tuple[FloatArray, float]:
    """R with R R' = (gram + penalty)^-1, and the reciprocal condition number at unit diagonal."""
    gram.flat[:: len(gram) + 1] += penalty
    scale = np.sqrt(gram.diagonal())
    if not scale.all():
        return gram, 0.0
    unit = gram / scale / scale[:, None]
    factor, failed = lapack.dpotrf(unit)
    if failed:
        return gram, 0.0
    condition = lapack.dpocon(factor, lapack.dlange("1", unit.T))[0]
    return lapack.dtrtri(factor)[0] / scale[:, None], condition


def _general(
    X: FloatArray, Z: FloatArray, y: FloatArray, penalty: float, intercept: bool
) -> Factors:
    """Work in the row space, where the slopes are unique. The rank is the one the learner finds."""
    n, p = Z.shape
    _, values, V, scale = scaled_svd(Z, X)
    rank = len(values)
    span = row_space(V, scale) if rank else V
    root, basis = _orthogonalise(Z, span, 0.0)
    unpenalised = basis @ root.T
    basis = _with_constant(basis, n, intercept)
    # Without a pinned row, the rank falls: some singular value is left at rounding level.
    rows = 1 - norms(basis) ** 2 <= LEAST_SLACK
    outside = basis[rows] @ basis.T
    outside[np.arange(len(outside)), np.flatnonzero(rows)] -= 1
    rounding = 4 * max(n, p) * EPSILON * np.maximum(norms(unpenalised[rows] * scale), 1)
    rows[rows.copy()] = (norms(outside) <= rounding) | (rank + intercept >= n)
    residuals = np.where(rows, 0.0, y - basis @ (y @ basis))
    right = unpenalised
    if penalty:
        root, basis = _orthogonalise(Z, span, penalty)
        right = basis @ root.T
        basis = _with_constant(basis, n, intercept)
        residuals += penalty * (unpenalised @ (y @ right))
    pinned = Pinned(rows, unpenalised, right) if rows.any() else None
    return Factors(root, basis, residuals, rank == p, pinned)


def _orthogonalise(
    Z: FloatArray, span: FloatArray, penalty: float
) -> tuple[FloatArray, FloatArray]:
    """The root and the basis for slopes that lie in `span`."""
    if not span.size:
        return span, Z[:, :0]
    Q, R = qr(np.vstack([Z @ span, np.sqrt(penalty) * np.eye(span.shape[1])]), mode="economic")
    return span @ lapack.dtrtri(R)[0], Q[: len(Z)]


def _with_constant(columns: FloatArray, n: int, intercept: bool) -> FloatArray:
    if not intercept:
        return columns
    extended = np.empty((len(columns), columns.shape[1] + 1))
    extended[:, :-1], extended[:, -1] = columns, n**-0.5
    return extended
