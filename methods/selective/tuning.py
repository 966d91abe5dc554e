"""Choosing the penalty from the data: in proportion to the noise, or by cross-validation."""

import math

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, as_vector

from ..lasso.path import solve_path
from ..lasso.solver import solve_lasso
from .lasso_fit import build_matrix, relative_weights
from .noise import Sigma, is_estimated, noise_threshold, root_mean_squares, scaled_lasso_noise
from .penalty import LassoOptions, as_positive, convert_penalty

FOLDS = 10
GRID_SIZE = 50
# A column that is selected by chance seldom explains more than this many sigma^2.
CHANCE_SQUARES = 10


def fix_penalty(
    X: FloatArray, y: FloatArray, lasso: LassoOptions, sigma: Sigma, seed: int
) -> LassoOptions:
    """The options with a number in place of "auto" or "cv". `seed` draws the folds."""
    if lasso.penalty == "auto":
        summed = _follow_noise(X, y, lasso, sigma)
    elif lasso.penalty == "cv":
        summed = _cross_validate(X, y, lasso, seed)
    else:
        return lasso
    penalty = convert_penalty(summed, n=len(y), source="sum", to=lasso.penalty_scale)
    return lasso._replace(penalty=penalty)


def _follow_noise(X: FloatArray, y: FloatArray, lasso: LassoOptions, sigma: Sigma) -> float:
    """The lambda at which the median column enters when its z-score passes `noise_threshold`.

    The inference takes lambda as fixed, so it must not move with a target's estimate. The spread
    of y does not, under the truncated t of a null target. Where signals inflate that, the scaled
    LASSO's sigma takes over, which depends only on the residuals of the columns that it selects.
    """
    if lasso.family == "logistic":
        level = float(y.std()) if lasso.intercept and y.any() and not y.all() else 0.5
    elif is_estimated(sigma):
        spread = float(y.std()) if lasso.intercept else math.sqrt(y @ y / len(y))
        ceiling = scaled_lasso_noise(X, y, lasso).sigma * math.sqrt(1 + CHANCE_SQUARES / len(y))
        level = min(spread, ceiling)
    else:
        level = as_positive(sigma, "sigma")
    weights, sizes = (
        relative_weights(X, lasso),
        root_mean_squares(build_matrix(X, lasso.intercept).X),
    )
    competing = (weights > 0) & (sizes > 0)
    typical = float(np.median(weights[competing] / sizes[competing])) if competing.any() else 1.0
    return noise_threshold(competing.sum()) * level * math.sqrt(len(y)) / typical


@shared
def _cross_validate(X: FloatArray, y: FloatArray, lasso: LassoOptions, seed: int) -> float:
    """The lambda with the least held-out deviance. Folds are fitted at the same lambda / n."""
    n, logistic = len(y), lasso.family == "logistic"
    if n < FOLDS:
        raise ValueError(f"cross-validation needs at least {FOLDS} rows, not {n}")
    relative, X = relative_weights(X, lasso), build_matrix(X, lasso.intercept).X
    grid = penalty_grid(X, y, relative, logistic, GRID_SIZE)
    folds = stream(seed, "penalty folds").permutation(n) % FOLDS
    deviance = np.zeros(len(grid))
    for fold in range(FOLDS):
        kept = folds != fold
        coefs = solve_path(X[kept], y[kept], np.outer(grid * kept.mean(), relative), logistic)
        eta = coefs @ X[~kept].T
        loss = np.logaddexp(0, eta) - y[~kept] * eta if logistic else (y[~kept] - eta) ** 2
        deviance += loss.sum(axis=1)
    return float(grid[deviance.argmin()])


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
