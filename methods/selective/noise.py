"""Sigma, where it is not given: from the full model's residuals, or from the scaled LASSO."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray, as_vector
from simstudy.parameters import Positive

from ..lasso.solver import solve_lasso
from .full_targets import factorise
from .lasso_fit import build_matrix, relative_weights
from .penalty import LassoOptions, as_positive

Sigma = Positive | Literal["estimate", "plug_in"] | None

LEAST_THRESHOLD = 1.5


class NoiseLevel(NamedTuple):
    """Sigma, and the degrees of freedom of its estimate: infinite if it counts as known."""

    sigma: float
    df: float = math.inf
    exact: bool = True
    """False if the inference treats an estimate as something that it is only nearly."""

    def approximate(self) -> "NoiseLevel":
        """For a law that is exact only if sigma is given."""
        return self if self.df == math.inf else self._replace(exact=False)

    def discount(self) -> "NoiseLevel":
        """For a law that uses sigma twice, to draw noise and to measure it, and so is no exact t.

        With all the degrees of freedom, 90% intervals cover 87% if there are few.
        """
        return self if self.df == math.inf else NoiseLevel(self.sigma, self.df / 2, exact=False)


def is_estimated(sigma: Sigma) -> bool:
    """Whether a Gaussian fit is to estimate its noise level."""
    return sigma is None or (isinstance(sigma, str) and sigma in ("estimate", "plug_in"))


def find_noise(X: FloatArray, y: FloatArray, lasso: LassoOptions, sigma: Sigma) -> NoiseLevel:
    """A Gaussian response's sigma: as given, or from the full model, or else the scaled LASSO's.

    The selected model's residuals would be biased by the selection.
    """
    if not is_estimated(sigma):
        return NoiseLevel(as_positive(sigma, "sigma"))
    if len(y) > X.shape[1] + lasso.intercept:
        noise = _full_model_noise(build_matrix(X, lasso.intercept).X, y)
    else:
        noise = scaled_lasso_noise(X, y, lasso)
    return NoiseLevel(noise.sigma, exact=False) if sigma == "plug_in" else noise


@shared
def _full_model_noise(X: FloatArray, y: FloatArray) -> NoiseLevel:
    full = factorise(X, None)
    residuals = y - X @ full.solve(y @ X)
    squares, df = float(residuals @ residuals), len(y) - len(full.kept)
    if not math.isfinite(squares):
        raise ValueError("X or y holds a value that is not finite")
    refuse_exact_fit(squares, y)
    return NoiseLevel(math.sqrt(squares / df), df)


def noise_threshold(p: int) -> float:
    """The z-score that about two of p null columns exceed in size, but at least 1.5."""
    return max(LEAST_THRESHOLD, -float(ndtri(1 / max(p, 2))))


def root_mean_squares(X: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))


@shared
def scaled_lasso_noise(X: FloatArray, y: FloatArray, lasso: LassoOptions) -> NoiseLevel:
    """The sigma that is |y - Xb| / sqrt(n) when the penalty on z-scores is gamma sigma.

    Gamma is `noise_threshold`. Of the weights, only the zeros count. Sun and Zhang (2012).
    The estimate has no known law. With half its residual degrees of freedom, simulated intervals
    keep their level down to 20 rows.
    """
    penalised = relative_weights(X, lasso._replace(standardize=False)) > 0
    X, n = build_matrix(X, lasso.intercept).X, len(y)
    sizes = root_mean_squares(X)
    gamma = noise_threshold(int(np.count_nonzero(sizes[penalised])))
    sizes[sizes == 0] = 1.0
    per_sigma = gamma * math.sqrt(n) * sizes * penalised
    coef, low, high = np.empty(0), 0.0, math.sqrt(y @ y / n)
    sigma = high
    for _ in range(200):
        refuse_exact_fit(n * sigma**2, y)
        weights = as_vector(sigma * per_sigma, "the penalty")
        coef, score, active, gram, _ = solve_lasso(X, y, weights, False, coef)
        # Least squares, since unpenalised columns may be collinear.
        own = sizes[active]
        shrinkage = np.linalg.lstsq(gram / np.outer(own, own), score[active] / own)[0] / own
        residuals = y - X[:, active] @ (coef[active] + shrinkage)
        # While the active set and signs last, |y - Xb|^2 is RSS + sigma^2 growth.
        squares, growth = float(residuals @ residuals), float(score[active] @ shrinkage) / sigma**2
        excess = squares / sigma**2 + growth - n
        low, high = (sigma, high) if excess > 0 else (low, sigma)
        if abs(excess) < 1e-9 * n or high - low < 1e-9 * high:
            break
        sigma = math.sqrt(squares / (n - growth)) if growth < n else high
        if not low < sigma < high or sigma < high / 100:
            sigma = (low + high) / 2
    return NoiseLevel(sigma, max(n - len(active), 1) / 2, exact=False)


def refuse_exact_fit(residual_squares: float, y: FloatArray) -> None:
    if residual_squares <= 1e-26 * float(y @ y):
        raise ValueError("the columns fit y exactly, so the noise level cannot be estimated")
