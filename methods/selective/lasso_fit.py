"""The LASSO fit that every selective method starts from, and the noise level that goes with it.

For the logistic family, everything downstream treats the quadratic approximation at the fit as if
it were a Gaussian problem with Gram matrix Q = X'WX and sigma = 1.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import DOUBLE, FloatArray, IntArray, as_matrix, as_vector
from simstudy.numerics.compiled import compiled
from simstudy.parameters import Positive

from ..lasso.linear import append, enter, index, solve
from ..lasso.solver import solve_lasso
from .cross_validation import cross_validated_weights
from .penalty import LassoOptions, as_positive, penalty_weights, relative_weights

Sigma = Positive | Literal["estimate"] | None

# A score this near its penalty is tied with it.
TIE = 1e-9


class LassoFit(NamedTuple):
    """A fit with active set E. With an intercept, column 0 of `X` is ones."""

    X: FloatArray
    y: FloatArray
    logistic: bool
    intercept: bool
    weights: FloatArray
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

    def residuals(self, coef: FloatArray) -> FloatArray:
        """y less its mean at these coefficients."""
        eta = self.X @ coef
        return self.y - (expit(eta) if self.logistic else eta)

    def regressions(self) -> FloatArray:
        """V Q_E.: the weighted regression of every column on the active ones."""
        return self.inverse @ ((self.X[:, self.active].T * self.curvature) @ self.X)


@shared
def select(X: FloatArray, y: FloatArray, lasso: LassoOptions, seed: int) -> LassoFit:
    """Fit the LASSO and refuse a selection that is not unique. `seed` draws the folds for `cv`."""
    if not _is_ready(X, y):
        X = as_matrix(X, "X")
        y = as_vector(y, "y", length=len(X))
    if lasso.intercept:
        X = with_intercept(X)
    logistic = lasso.family == "logistic"
    if lasso.penalty == "cv":
        relative = relative_weights(lasso, X.shape[1])
        weights = cross_validated_weights(X, y, relative, logistic, seed)
    else:
        weights = penalty_weights(lasso, *X.shape)
    count("fits")
    fit = solve_lasso(X, y, weights, logistic, np.empty(0))
    inverse, refit, redundant = _refit_active(X, weights, *fit)
    if redundant >= 0:
        raise ValueError(
            f"the LASSO's selection is not unique: column {redundant - lasso.intercept} of X "
            "is a duplicate or a linear combination of selected or unpenalised columns"
        )
    return LassoFit(X, y, logistic, lasso.intercept, weights, *fit, inverse, refit)


def with_intercept(X: FloatArray) -> FloatArray:
    wider = np.concatenate([np.ones((len(X), 1)), X], axis=1)
    wider.flags.writeable = False
    return wider


def _is_ready(X: FloatArray, y: FloatArray) -> bool:
    """Whether the solver can take these as they are. It checks for itself that they are finite."""
    return (
        type(X) is type(y) is np.ndarray
        and X.dtype is y.dtype is DOUBLE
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


class FullModel(NamedTuple):
    """The model with every column that is not a combination of earlier ones."""

    gram: FloatArray
    factor: FloatArray
    kept: IntArray
    estimate: FloatArray
    """Q^-1 c: least squares, or one Newton step from the logistic LASSO."""


def full_fit(fit: LassoFit, purpose: str) -> FullModel:
    n, p = fit.X.shape
    if p > n:
        raise ValueError(f"{purpose} needs more rows than columns, not {n} rows and {p} columns")
    return _full_fit(fit.X, fit.curvature, fit.coef, fit.score, fit.logistic)


@shared
def _full_fit(
    X: FloatArray, curvature: FloatArray, coef: FloatArray, score: FloatArray, logistic: bool
) -> FullModel:
    root = X * np.sqrt(curvature)[:, None] if logistic else X
    gram = root.T @ root
    return FullModel(gram, *_factorise(gram, coef, score))


@compiled
def _factorise(
    gram: FloatArray, coef: FloatArray, score: FloatArray
) -> tuple[FloatArray, IntArray, FloatArray]:
    p = len(gram)
    factor, kept, step, estimate = np.empty((p, p)), np.empty(p, np.intp), np.empty(p), np.empty(p)
    size = index(0)
    for j in range(p):
        step[size], estimate[j] = score[j], coef[j]
        size += enter(gram, factor, kept, size, j)
    solve(factor, size, step)
    for i in range(size):
        estimate[kept[i]] += step[i]
    return factor, kept[:size], estimate


def is_estimated(sigma: Sigma) -> bool:
    """Whether a Gaussian fit is to estimate its noise level."""
    return sigma is None or (isinstance(sigma, str) and sigma == "estimate")


def noise_level(fit: LassoFit, sigma: Sigma) -> tuple[float, float]:
    """Sigma and its degrees of freedom, which are infinite if it is given.

    `None` means 1 for the logistic family and "estimate" for the Gaussian. The estimate is from
    the full model's Pearson residuals: the selected model's are biased by the selection.
    """
    if sigma is None and fit.logistic:
        return 1.0, math.inf
    if not is_estimated(sigma):
        return as_positive(sigma, "sigma"), math.inf
    purpose = "sigma is not given, and estimating it"
    full = full_fit(fit, purpose)
    df = len(fit.y) - len(full.kept)
    if df == 0:
        raise ValueError(f"{purpose} needs more rows than columns, not {len(fit.y)} of each")
    residuals = fit.residuals(full.estimate)
    squares = float(residuals @ (residuals / fit.curvature))
    if not math.isfinite(squares):
        raise ValueError(f"{purpose} fails: some fitted probabilities are 0 or 1")
    refuse_exact_fit(squares, fit.y)
    return math.sqrt(squares / df), df


def refuse_exact_fit(residual_squares: float, y: FloatArray) -> None:
    if residual_squares <= 1e-26 * float(y @ y):
        raise ValueError("the columns fit y exactly, so the noise level cannot be estimated")
