"""Reference laws given (E, s) whose covariances are estimated from the rows, and chosen targets.

In the pairs model the rows (x, y) are independent draws from any law, and a target is the
population value of a regression coefficient.
"""

from typing import Literal

import numpy as np

from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.glm import Glm, Link, fit_glm

from .lasso_fit import LassoFit
from .noise import refuse_exact_fit
from .polyhedron import moving_given_signs, target_given_signs
from .truncated import Truncated

Covariance = Literal["sandwich", "bootstrap"]
PairsEstimator = Literal["mle", "one_step"]

RESAMPLES = 1000
BATCH_ENTRIES = 1_000_000


def refit_by_sandwich(fit: LassoFit, small_sample: bool) -> Truncated:
    """The refit, with the sandwich covariance."""
    refit = Glm(fit.refit, fit.inverse, _refit_residuals(fit), fit.curvature)
    return _by_influence(fit, refit, fit.active, small_sample)


def refit_by_bootstrap(
    fit: LassoFit, converge: bool, resamples: int, seed: int, small_sample: bool
) -> Truncated:
    """The refit, with the covariance of refits on the columns E of resampled rows.

    With `converge` the estimate is the logistic maximum likelihood, and a resample's is one Newton
    step from it. A resample on which the columns are collinear, as when it misses a rare category,
    has no refit and is left out. If that is most of them, the rest say little about the rows' law.
    """
    (n, p), size = fit.X.shape, len(fit.active)
    if size == 0:
        return refit_by_sandwich(fit, small_sample)
    rng, residuals, X = stream(seed, "bootstrap"), _refit_residuals(fit), fit.X[:, fit.active]
    model = fit_glm(X, fit.y, "logit") if converge else None
    # In a basis that is orthonormal on all the rows, a resample's Gram matrix is near identity.
    to_refit = np.linalg.inv(np.linalg.cholesky(fit.gram))
    basis = to_refit @ X.T
    refits, estimates, with_score = [], [], np.zeros((size, p))
    total_score, batch = np.zeros(p), max(1, BATCH_ENTRIES // (n * size))
    for done in range(0, resamples, batch):
        counts = _resample_counts(rng, min(batch, resamples - done), n)
        grams = _resampled_grams(basis, counts * fit.curvature)
        solvable = np.linalg.eigvalsh(grams)[:, 0] > 1e-10
        counts = counts[solvable]
        own_steps = steps = _newton_steps(basis, grams[solvable], counts * residuals)
        if model is not None:
            own_grams = _resampled_grams(basis, counts * model.curvature)
            own_steps = _newton_steps(basis, own_grams, counts * model.scores)
        left = counts * (residuals - fit.curvature * (steps @ basis))
        refits.append(steps @ to_refit)
        estimates.append(fit.matrix.uncentre((own_steps @ to_refit).T, fit.active))
        with_score += (estimates[-1] @ left) @ fit.X
        total_score += left.sum(axis=0) @ fit.X
    changes = np.hstack(estimates)
    kept = changes.shape[1]
    if kept <= resamples / 2:
        raise ValueError(
            f"the selected columns are collinear in {resamples - kept} of {resamples} bootstrap "
            "resamples; use the sandwich covariance"
        )
    mean = changes.mean(axis=1, keepdims=True)
    with_refit = (changes - mean) @ np.concatenate(refits) / (kept - 1)
    with_score = (with_score - mean * total_score) / (kept - 1)
    sd = _checked_sd(changes.var(axis=1, ddof=1), fit.variances(), residuals)
    estimate = fit.matrix.uncentre(fit.refit if model is None else model.coef, fit.active)
    law = moving_given_signs(fit, estimate, sd, with_refit, with_score)
    return law._replace(df=_sandwich_df(fit, size)) if small_sample else law


def chosen_by_sandwich(
    fit: LassoFit, columns: IntArray, link: Link, small_sample: bool
) -> Truncated:
    """Coefficients of another model, with their sandwich covariance with the selection event."""
    model = fit_glm(fit.X[:, columns], fit.y, link)
    refuse_exact_fit(float(model.scores @ model.scores), fit.y)
    return _by_influence(fit, model, columns, small_sample)


def chosen_by_sigma(fit: LassoFit, columns: IntArray, sigma: float) -> Truncated:
    """Least-squares coefficients on other columns, for Gaussian noise of constant variance."""
    X, uncentre = fit.X[:, columns], fit.matrix.uncentre
    model = fit_glm(X, fit.y, "identity")
    with_score = sigma**2 * uncentre(model.inverse, columns) @ (X.T @ fit.X)
    sd = sigma * np.sqrt(fit.matrix.variances(model.inverse, columns))
    return target_given_signs(fit, uncentre(model.coef, columns), sd, with_score)


def _resampled_grams(basis: FloatArray, weights: FloatArray) -> FloatArray:
    return (weights[:, None, :] * basis) @ basis.T


def _newton_steps(basis: FloatArray, grams: FloatArray, scores: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.solve(grams, (scores @ basis.T)[:, :, None])[:, :, 0], float)


def _refit_residuals(fit: LassoFit) -> FloatArray:
    """Residuals of the quadratic approximation at the refit: orthogonal to the columns E."""
    step = fit.X[:, fit.active] @ (fit.refit - fit.coef[fit.active])
    residuals = fit.residuals(fit.coef) - fit.curvature * step
    if len(fit.active):
        refuse_exact_fit(float(residuals @ residuals), fit.y)
    return residuals


def _by_influence(fit: LassoFit, model: Glm, columns: IntArray, small_sample: bool) -> Truncated:
    """Row i adds `influence[:, i] * scores[i]` to the estimates' errors.

    For a small sample each residual is that of the fit without its row (HC3), and the law is a t.
    """
    X, scores, residuals = fit.X[:, columns], model.scores, _refit_residuals(fit)
    if small_sample:
        scores = _leave_out(scores, X, model.inverse, model.curvature)
        residuals = _leave_out(residuals, fit.X[:, fit.active], fit.inverse, fit.curvature)
    influence = fit.matrix.uncentre(model.inverse @ X.T, columns)
    terms, estimate = influence * scores, fit.matrix.uncentre(model.coef, columns)
    sd = _checked_sd((terms**2).sum(axis=1), (influence**2).sum(axis=1), model.scores)
    law = target_given_signs(fit, estimate, sd, (terms * residuals) @ fit.X)
    return law._replace(df=_sandwich_df(fit, len(columns))) if small_sample else law


def _leave_out(
    residuals: FloatArray, X: FloatArray, inverse: FloatArray, curvature: FloatArray
) -> FloatArray:
    """A row that is fitted exactly keeps its residual of 0."""
    rest = 1 - curvature * np.vecdot(X @ inverse, X)
    return residuals / np.where(rest > 1e-9, rest, 1.0)


def _sandwich_df(fit: LassoFit, size: int) -> float:
    """A sandwich variance is as noisy as a pooled one from a third of the rows, if x is normal.

    With a binary response it rests on the rows of the rarer class, which may be fewer still.
    """
    df, (_, counts) = (len(fit.y) - size) / 3, np.unique(fit.y, return_counts=True)
    if len(counts) == 2:
        df = min(df, float(counts.min()) - 1)
    return max(df, 1.0)


def _checked_sd(variance: FloatArray, per_unit: FloatArray, residuals: FloatArray) -> FloatArray:
    if (variance <= 1e-20 * per_unit * np.mean(residuals**2)).any():
        raise ValueError("a coefficient rests on rows that are fitted exactly: its variance is 0")
    return np.sqrt(variance)


def _resample_counts(rng: np.random.Generator, resamples: int, n: int) -> FloatArray:
    """How often each row is drawn in each resample."""
    cells = rng.integers(n, size=(resamples, n)) + n * np.arange(resamples)[:, None]
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(float)
