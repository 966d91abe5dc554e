"""Intervals that do not condition: naive ones, two ways to split, and Scheffe's."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray, as_matrix, as_vector
from simstudy.numerics.glm import fit_glm

from ..common.splitting import random_split
from .lasso_fit import (
    LassoFit,
    Sigma,
    full_fit,
    is_estimated,
    noise_level,
    refuse_exact_fit,
    select,
    with_intercept,
)
from .penalty import LassoOptions, as_positive

SELECTION_SHARE = 0.5


class Student(NamedTuple):
    """(estimate - mean) / sd has a t law, which is normal if `df` is infinite."""

    estimate: FloatArray
    sd: FloatArray
    df: float

    def cdf(self, mean: FloatArray) -> FloatArray:
        return special.stdtr(self.df, (self.estimate - mean) / self.sd)

    def sf(self, mean: FloatArray) -> FloatArray:
        return special.stdtr(self.df, (mean - self.estimate) / self.sd)

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        half = _t_point(self.df, alpha) * self.sd
        return self.estimate - half, self.estimate + half


class Simultaneous(NamedTuple):
    """Estimates whose errors, in sd, are all bounded by the norm of `rank` t variables."""

    estimate: FloatArray
    sd: FloatArray
    df: float
    rank: int

    def cdf(self, mean: FloatArray) -> FloatArray:
        """The chance that some contrast is as low as this one. It is a p-value, not a pivot."""
        return self._exceeded(np.maximum(mean - self.estimate, 0) / self.sd)

    def sf(self, mean: FloatArray) -> FloatArray:
        return self._exceeded(np.maximum(self.estimate - mean, 0) / self.sd)

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        half = _scheffe_point(self.rank, self.df, alpha) * self.sd
        return self.estimate - half, self.estimate + half

    def _exceeded(self, z: FloatArray) -> FloatArray:
        if self.df == math.inf:
            return special.chdtrc(self.rank, z**2)
        return special.fdtrc(self.rank, self.df, z**2 / self.rank)


@functools.lru_cache(maxsize=1024)
def _t_point(df: float, alpha: float) -> float:
    return -special.stdtrit(df, alpha / 2)


@functools.lru_cache(maxsize=1024)
def _scheffe_point(rank: int, df: float, alpha: float) -> float:
    squared = (
        special.chdtri(rank, alpha) if df == math.inf else rank * special.fdtri(rank, df, 1 - alpha)
    )
    return math.sqrt(squared)


def ignoring_selection(fit: LassoFit) -> Student:
    """What `lm` or `glm` prints for the selected columns."""
    X = fit.X[:, fit.active]
    if fit.logistic or not len(fit.active):
        return _classical(X, fit.y, fit.logistic, None)
    return _least_squares(fit.refit, fit.inverse, fit.y - X @ fit.refit, fit.y)


def over_all_contrasts(fit: LassoFit, sigma: Sigma) -> Simultaneous:
    """Scheffe's bound for every contrast in the span of X, and so for any selected model."""
    if fit.logistic:
        raise ValueError("Scheffe's intervals need family='gaussian', not 'logistic'")
    level, df = noise_level(fit, sigma)
    n, p = fit.X.shape
    rank = n if p > n else len(full_fit(fit, "the rank").kept)
    return Simultaneous(fit.refit, level * np.sqrt(fit.inverse.diagonal()), df, rank)


def on_held_out_rows(
    X: FloatArray, y: FloatArray, lasso: LassoOptions, sigma: Sigma, share: float, seed: int
) -> tuple[LassoFit, Student, IntArray]:
    """Select on a share of the rows and refit on the others, which are returned too."""
    X = as_matrix(X, "X")
    y = as_vector(y, "y", length=len(X))
    chosen, held = random_split(len(y), share, seed)
    fit = select(as_matrix(X[chosen], "X"), as_vector(y[chosen], "y"), lasso, seed)
    X_held = with_intercept(X[held]) if lasso.intercept else X[held]
    return fit, _classical(X_held[:, fit.active], y[held], fit.logistic, sigma), held


def on_held_out_noise(
    X: FloatArray, y: FloatArray, lasso: LassoOptions, sigma: Sigma, share: float, seed: int
) -> tuple[LassoFit, Student]:
    """Select on U = y + g e and refit on V = y - e / g: e ~ N(0, sigma^2), g^2 = 1 / share - 1.

    U is multiplied by sqrt(share), which gives it the variance of y. A penalty is then the same
    threshold for z-scores as it is without splitting.
    """
    if lasso.family == "logistic":
        raise ValueError("randomised splitting needs family='gaussian', not 'logistic'")
    if is_estimated(sigma):
        level, df = noise_level(select(X, y, lasso, seed), sigma)
    else:
        level, df = as_positive(sigma, "sigma"), math.inf
    noise = level * stream(seed, "randomisation").standard_normal(len(y))
    ratio = math.sqrt(1 / share - 1)
    fit = select(X, as_vector(math.sqrt(share) * (y + ratio * noise), "y"), lasso, seed)
    estimate = fit.inverse @ ((y - noise / ratio) @ fit.X[:, fit.active])
    return fit, Student(estimate, level * np.sqrt(fit.inverse.diagonal() / (1 - share)), df)


def _classical(X: FloatArray, y: FloatArray, logistic: bool, sigma: Sigma) -> Student:
    """Wald or t inference for columns that are taken as given."""
    if X.shape[1] == 0:
        return Student(np.empty(0), np.empty(0), math.inf)
    model = fit_glm(X, y, "logit" if logistic else "identity")
    if is_estimated(sigma) and not (sigma is None and logistic):
        pearson = model.scores / np.sqrt(model.curvature)
        return _least_squares(model.coef, model.inverse, pearson, y)
    level = 1.0 if sigma is None else as_positive(sigma, "sigma")
    return Student(model.coef, level * np.sqrt(model.inverse.diagonal()), math.inf)


def _least_squares(
    estimate: FloatArray, inverse: FloatArray, residuals: FloatArray, y: FloatArray
) -> Student:
    df, squares = len(y) - len(estimate), float(residuals @ residuals)
    refuse_exact_fit(squares if df > 0 else 0.0, y)
    return Student(estimate, np.sqrt(squares / df * inverse.diagonal()), df)
