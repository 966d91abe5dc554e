"""The LASSO fit that every selective method starts from.

For the logistic family, the selection event is that of the quadratic approximation at the fit: a
Gaussian problem with Gram matrix Q = X'WX and sigma = 1.
"""

import functools
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import DOUBLE, FloatArray, IntArray, as_matrix, as_vector
from simstudy.numerics.compiled import compiled

from ..lasso.linear import append, solve
from ..lasso.solver import solve_lasso
from .penalty import LassoOptions, as_positive, convert_penalty, given_weights

# A score this near its penalty is tied with it.
TIE = 1e-9
NO_START = np.empty(0)


class ColumnError(ValueError):
    """A fault of one column of X. The arguments are a message with a gap for it, and its number."""

    def __str__(self) -> str:
        return self.args[0].format(self.args[1])

    def by_name(self, names: Sequence[Hashable]) -> ValueError:
        return ValueError(self.args[0].format(repr(names[self.args[1]])))


class ModelMatrix(NamedTuple):
    """With an intercept, column 0 of `X` is ones and the others have had `centre` subtracted.

    Their origins then cost no digits, and change no slope.
    """

    X: FloatArray
    centre: FloatArray | None

    def uncentre(self, rows: FloatArray, columns: IntArray) -> FloatArray:
        """Turn what is linear in the coefficients of `columns` into that for the given origins."""
        if self.centre is None:
            return rows
        return np.concatenate([[rows[0] - self.centre[columns] @ rows], rows[1:]])

    def variances(self, covariance: FloatArray, columns: IntArray) -> FloatArray:
        """Those of the coefficients for the given origins."""
        if self.centre is not None:
            covariance = self.uncentre(self.uncentre(covariance, columns).T, columns)
        return covariance.diagonal()


def build_matrix(X: FloatArray, intercept: bool) -> ModelMatrix:
    return _centre_columns(X) if intercept else ModelMatrix(X, None)


@shared
def _centre_columns(X: FloatArray) -> ModelMatrix:
    wider = np.zeros((len(X), X.shape[1] + 1))
    # From the first row, so that a constant column becomes exactly zero.
    wider[:, 1:] = X - X[0]
    means = wider.mean(axis=0)
    wider -= means
    wider[:, 0] = 1
    return ModelMatrix(wider, means + np.append(0.0, X[0]))


def relative_weights(X: FloatArray, lasso: LassoOptions) -> FloatArray:
    """The multiplier of lambda for each column of the model matrix."""
    weights = _with_intercept(given_weights(lasso, X.shape[1]), lasso.intercept)
    return weights * _spreads(X, lasso.intercept) if lasso.standardize else weights


@shared
def _spreads(X: FloatArray, intercept: bool) -> FloatArray:
    sd = (X - X[0]).std(axis=0)
    # A constant column has no spread to go by, and must not lose its penalty.
    return _with_intercept(np.where(sd > 0, sd, np.where(X[0] == 0, 1.0, abs(X[0]))), intercept)


def _with_intercept(weights: FloatArray, intercept: bool) -> FloatArray:
    return np.append(0.0, weights) if intercept else weights


class LassoFit(NamedTuple):
    """A fit with active set E. Coefficients are those of the model matrix."""

    matrix: ModelMatrix
    y: FloatArray
    lasso: LassoOptions
    weights: FloatArray
    """The multiplier of each |b_j|."""
    coef: FloatArray
    score: FloatArray
    """X'(y - fitted mean)."""
    active: IntArray
    gram: FloatArray
    """Q_EE."""
    curvature: FloatArray
    """The diagonal of W."""
    inverse: FloatArray
    """V, the inverse of Q_EE."""
    refit: FloatArray
    """Least squares on E, or one Newton step from the logistic LASSO."""

    @property
    def X(self) -> FloatArray:
        return self.matrix.X

    @property
    def logistic(self) -> bool:
        return self.lasso.family == "logistic"

    def estimates(self) -> FloatArray:
        """The refit, with the intercept at the given origins."""
        return self.matrix.uncentre(self.refit, self.active)

    def variances(self) -> FloatArray:
        """Those of `estimates` if sigma is 1."""
        return self.matrix.variances(self.inverse, self.active)

    def residuals(self, coef: FloatArray) -> FloatArray:
        """y less its mean at these coefficients."""
        eta = self.X @ coef
        return self.y - (expit(eta) if self.logistic else eta)

    def regressions(self) -> FloatArray:
        """V Q_E.: the weighted regression of every column on the active ones."""
        return self.inverse @ ((self.X[:, self.active].T * self.curvature) @ self.X)


def select(X: FloatArray, y: FloatArray, lasso: LassoOptions) -> LassoFit:
    """Fit the LASSO at a penalty that is a number, and refuse a selection that is not unique."""
    if not _is_ready(X, y):
        X = as_matrix(X, "X")
        y = as_vector(y, "y", length=len(X))
    matrix = build_matrix(X, lasso.intercept)
    weights = _scaled_weights(X, lasso) if lasso.standardize else _plain_weights(lasso, *X.shape)
    return LassoFit(matrix, y, lasso, weights, *_fit(matrix.X, y, weights, lasso))


@shared
def _scaled_weights(X: FloatArray, lasso: LassoOptions) -> FloatArray:
    return _plain_weights(lasso, *X.shape) * _spreads(X, lasso.intercept)


@functools.lru_cache(maxsize=64)
def _plain_weights(lasso: LassoOptions, n: int, p: int) -> FloatArray:
    summed = convert_penalty(as_positive(lasso.penalty, "penalty"), n=n, source=lasso.penalty_scale)
    return as_vector(
        summed * _with_intercept(given_weights(lasso, p), lasso.intercept), "the penalty"
    )


@shared
def _fit(
    X: FloatArray, y: FloatArray, weights: FloatArray, lasso: LassoOptions
) -> tuple[FloatArray, FloatArray, IntArray, FloatArray, FloatArray, FloatArray, FloatArray]:
    count("fits")
    fit = solve_lasso(X, y, weights, lasso.family == "logistic", NO_START)
    inverse, refit, redundant = _refit_active(X, weights, *fit)
    if redundant >= 0:
        raise ColumnError(
            "the LASSO's selection is not unique: column {} of X is a duplicate or a linear "
            "combination of selected or unpenalised columns",
            redundant - lasso.intercept,
        )
    return *fit, inverse, refit


def _is_ready(X: FloatArray, y: FloatArray) -> bool:
    """Whether the solver can take these as they are. It checks for itself that they are finite."""
    return (
        type(X) is type(y) is np.ndarray
        and X.dtype == y.dtype == DOUBLE
        and X.ndim == 2
        and X.size > 0
        and y.shape == (len(X),)
        and X.flags.c_contiguous
        and y.flags.c_contiguous
        and not (X.flags.writeable or y.flags.writeable)
    )


@compiled
def _refit_active(
    X: FloatArray,
    weights: FloatArray,
    coef: FloatArray,
    score: FloatArray,
    active: IntArray,
    gram: FloatArray,
    curvature: FloatArray,
) -> tuple[FloatArray, FloatArray, int]:
    """V, the refit, and a column that could stand in for active ones, or -1 if there is none."""
    size = len(active)
    factor, inverse, refit = np.empty((size + 1, size + 1)), np.zeros((size, size)), np.empty(size)
    for k in range(size):
        for i in range(k + 1):
            factor[k, i] = gram[k, i]
        if not append(factor, k):
            return inverse, refit, active[k]
    for j in range(len(coef)):
        if coef[j] == 0 and weights[j] > 0 and abs(score[j]) > (1 - TIE) * weights[j]:
            for k in range(size + 1):
                factor[size, k], other = 0.0, active[k] if k < size else j
                for i in range(len(X)):
                    factor[size, k] += curvature[i] * X[i, j] * X[i, other]
            if not append(factor, size):
                return inverse, refit, j
    for k in range(size):
        inverse[k, k] = 1.0
        solve(factor, size, inverse[k])
        refit[k] = score[active[k]]
    solve(factor, size, refit)
    for k in range(size):
        refit[k] += coef[active[k]]
    return inverse, refit, -1
