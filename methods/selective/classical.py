"""The t and Wald laws for columns that are taken as given."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.glm import fit_glm

from .firth import fit_firth
from .lasso_fit import LassoFit, ModelMatrix
from .noise import NoiseLevel, Sigma, is_estimated, refuse_exact_fit
from .penalty import as_positive
from .separation import given_overlap
from .truncated import Truncated, t_point

HeldOutEstimator = Literal["firth", "mle"]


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
        half = t_point(self.df, alpha) * self.sd
        return self.estimate - half, self.estimate + half


def fit_classically(
    matrix: ModelMatrix, y: FloatArray, fit: LassoFit, sigma: Sigma, estimator: HeldOutEstimator
) -> tuple[Student | Truncated, NoiseLevel]:
    """What `lm` or `glm` prints for the selected columns on these rows, or else Firth's fit."""
    X, columns = matrix.X[:, fit.active], fit.active
    is_firth = fit.logistic and estimator == "firth" and len(columns) > 0
    if len(columns) == 0:
        coef, inverse = np.empty(0), np.empty((0, 0))
    elif is_firth:
        coef, inverse = fit_firth(matrix.X, y, columns, np.zeros(len(columns)))
    elif fit.logistic or y is not fit.y:
        coef, inverse, *_ = fit_glm(X, y, fit.lasso.link)
    else:
        coef, inverse = fit.refit, fit.inverse
    if sigma is None and fit.logistic:
        noise = NoiseLevel(1.0)
    elif is_estimated(sigma):
        # The residuals of a wrong model overstate sigma.
        df = len(y) - len(columns)
        noise = NoiseLevel(pearson_sigma(y, X @ coef, fit.logistic, df), df, exact=False)
    else:
        noise = NoiseLevel(as_positive(sigma, "sigma"))
    sd = noise.sigma * np.sqrt(matrix.variances(inverse, columns))
    estimate = matrix.uncentre(coef, columns)
    if not is_firth:
        return Student(estimate, sd, noise.df), noise
    law = Truncated(estimate, sd, np.tile([-math.inf, math.inf], (len(sd), 1, 1)), noise.df)
    return given_overlap(law, matrix, columns, (coef, inverse), columns, noise.sigma), noise


def pearson_sigma(
    y: FloatArray, eta: FloatArray, logistic: bool, df: int, variance: FloatArray | None = None
) -> float:
    """The root of Pearson's dispersion. A binary y's `variance` is by default that at `eta`."""
    if logistic and variance is None:
        variance = special.expit(eta) * special.expit(-eta)
    residuals = y - (special.expit(eta) if logistic else eta)
    squares = float(residuals @ (residuals if variance is None else residuals / variance))
    if not math.isfinite(squares):
        raise ValueError("the dispersion cannot be estimated: some fitted probabilities are 0 or 1")
    refuse_exact_fit(squares if df > 0 else 0.0, y)
    return math.sqrt(squares / df)
