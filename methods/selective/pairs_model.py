"""Reference laws given (E, s) whose covariances are estimated from the rows, and chosen targets.

In the pairs model the rows (x, y) are independent draws from any law, and a target is the
population value of a regression coefficient.
"""

from typing import Literal

import numpy as np

from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.glm import Link, fit_glm

from .lasso_fit import LassoFit, refuse_exact_fit
from .polyhedron import moving_given_signs, target_given_signs
from .truncated_normal import Truncated

Covariance = Literal["sandwich", "bootstrap"]

RESAMPLES = 1000
BATCH_ENTRIES = 1_000_000


def refit_by_sandwich(fit: LassoFit) -> Truncated:
    """The refit, with the HC0 sandwich covariance."""
    residuals = _refit_residuals(fit)
    influence = fit.inverse @ fit.X[:, fit.active].T
    return _by_influence(fit, fit.refit, influence, residuals, residuals)


def refit_by_bootstrap(fit: LassoFit, resamples: int, seed: int) -> Truncated:
    """The refit, with the covariance of refits on the columns E of resampled rows.

    A resample on which those columns are collinear, as when it misses a rare category, has no
    refit and is left out. If that is most of them, the rest say little about the rows' law.
    """
    (n, p), size = fit.X.shape, len(fit.active)
    if size == 0:
        return refit_by_sandwich(fit)
    rng, residuals, X_active = (
        stream(seed, "bootstrap"),
        _refit_residuals(fit),
        fit.X[:, fit.active],
    )
    # In a basis that is orthonormal on all the rows, a resample's Gram matrix is near identity.
    to_refit = np.linalg.inv(np.linalg.cholesky(fit.gram))
    basis = to_refit @ X_active.T
    refits, with_score = [], np.zeros((size, p))
    total_score, batch = np.zeros(p), max(1, BATCH_ENTRIES // (n * size))
    for done in range(0, resamples, batch):
        counts = _resample_counts(rng, min(batch, resamples - done), n)
        grams = ((counts * fit.curvature)[:, None, :] * basis) @ basis.T
        solvable = np.linalg.eigvalsh(grams)[:, 0] > 1e-10
        counts, grams = counts[solvable], grams[solvable]
        steps = np.linalg.solve(grams, ((counts * residuals) @ basis.T)[:, :, None])[:, :, 0]
        left = counts * (residuals - fit.curvature * (steps @ basis))
        refits.append(steps @ to_refit)
        with_score += (refits[-1].T @ left) @ fit.X
        total_score += left.sum(axis=0) @ fit.X
    changes = np.concatenate(refits)
    kept = len(changes)
    if kept <= resamples / 2:
        raise ValueError(
            f"the selected columns are collinear in {resamples - kept} of {resamples} bootstrap "
            "resamples; use the sandwich covariance"
        )
    mean = changes.mean(axis=0)
    with_refit = (changes - mean).T @ (changes - mean) / (kept - 1)
    with_score = (with_score - np.outer(mean, total_score)) / (kept - 1)
    sd = _checked_sd(with_refit.diagonal(), fit.inverse.diagonal(), residuals)
    return moving_given_signs(fit, fit.refit, sd, with_refit, with_score)


def chosen_by_sandwich(fit: LassoFit, columns: IntArray, link: Link) -> Truncated:
    """Coefficients of another model, with their sandwich covariance with the selection event."""
    X = fit.X[:, columns]
    model = fit_glm(X, fit.y, link)
    refuse_exact_fit(float(model.scores @ model.scores), fit.y)
    return _by_influence(fit, model.coef, model.inverse @ X.T, model.scores, _refit_residuals(fit))


def chosen_by_sigma(fit: LassoFit, columns: IntArray, sigma: float) -> Truncated:
    """Least-squares coefficients on other columns, for Gaussian noise of constant variance."""
    X = fit.X[:, columns]
    model = fit_glm(X, fit.y, "identity")
    with_score = sigma**2 * model.inverse @ (X.T @ fit.X)
    sd = sigma * np.sqrt(model.inverse.diagonal())
    return target_given_signs(fit, model.coef, sd, with_score)


def _refit_residuals(fit: LassoFit) -> FloatArray:
    """Residuals of the quadratic approximation at the refit: orthogonal to the columns E."""
    step = fit.X[:, fit.active] @ (fit.refit - fit.coef[fit.active])
    residuals = fit.residuals(fit.coef) - fit.curvature * step
    if len(fit.active):
        refuse_exact_fit(float(residuals @ residuals), fit.y)
    return residuals


def _by_influence(
    fit: LassoFit,
    estimate: FloatArray,
    influence: FloatArray,
    scores: FloatArray,
    refit_residuals: FloatArray,
) -> Truncated:
    """Row i adds `influence[:, i] * scores[i]` to the estimates' errors."""
    terms = influence * scores
    sd = _checked_sd((terms**2).sum(axis=1), (influence**2).sum(axis=1), scores)
    return target_given_signs(fit, estimate, sd, (terms * refit_residuals) @ fit.X)


def _checked_sd(variance: FloatArray, per_unit: FloatArray, residuals: FloatArray) -> FloatArray:
    if (variance <= 1e-20 * per_unit * np.mean(residuals**2)).any():
        raise ValueError("a coefficient rests on rows that are fitted exactly: its variance is 0")
    return np.sqrt(variance)


def _resample_counts(rng: np.random.Generator, resamples: int, n: int) -> FloatArray:
    """How often each row is drawn in each resample."""
    cells = rng.integers(n, size=(resamples, n)) + n * np.arange(resamples)[:, None]
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(float)
