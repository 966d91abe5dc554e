"""The polyhedral lemma (Lee, Sun, Sun and Taylor 2016), and the laws that it gives.

The LASSO's active set and signs, (E, s), are a polyhedron in the active coefficients b_E and the
inactive scores g_I: s_k b_k > 0 for penalised k in E, and |g_j| < w_j for j outside.
"""

import math
from typing import Literal

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

from .lasso_fit import LassoFit
from .truncated import Truncated

Sides = Literal[1, 2]

THRESHOLD = 1.96


@compiled
def polyhedron_offsets(slack: FloatArray, rates: FloatArray) -> FloatArray:
    """How far each target can move before the data leave {AD <= b}, as `Truncated.offsets`.

    `slack` is b - AD, and `rates[k]` is Cov(AD, target k) / sd(target k): the change in AD when
    the target rises by one sd and all that is uncorrelated with it stays fixed.
    """
    offsets = np.empty((len(rates), 1, 2))
    for k in range(len(rates)):
        low, high = -math.inf, math.inf
        for i in range(len(slack)):
            if rates[k, i] > 0:
                high = min(high, slack[i] / rates[k, i])
            elif rates[k, i] < 0:
                low = max(low, slack[i] / rates[k, i])
        offsets[k, 0, 0], offsets[k, 0, 1] = low, high
    return offsets


def passing(z: FloatArray, threshold: float, sides: Sides) -> tuple[IntArray, Truncated]:
    """The places where z, or |z| for two sides, exceeds the threshold, and the law there."""
    reported = np.flatnonzero((z if sides == 1 else np.abs(z)) > threshold)
    pieces = np.array([(-math.inf, -threshold), (threshold, math.inf)])[-sides:]
    estimate = z[reported]
    return reported, Truncated(estimate, np.ones(len(estimate)), pieces - estimate[:, None, None])


def partial_given_signs(fit: LassoFit, sigma: float) -> Truncated:
    """The selected model's coefficients given (E, s). They do not move the inactive scores."""
    directions, variances = fit.matrix.uncentre(fit.inverse, fit.active), fit.variances()
    sd, offsets = _sign_offsets(directions, variances, fit.coef, fit.weights, fit.active, sigma)
    return Truncated(fit.estimates(), sd, offsets)


@compiled
def _sign_offsets(
    directions: FloatArray,
    variances: FloatArray,
    coef: FloatArray,
    weights: FloatArray,
    active: IntArray,
    sigma: float,
) -> tuple[FloatArray, FloatArray]:
    """Row k of `directions` is the covariance of target k with the refit if sigma is 1."""
    size = len(active)
    sd, slack, rates = np.empty(size), np.empty(size), np.zeros((size, size))
    for k in range(size):
        sd[k], slack[k] = sigma * math.sqrt(variances[k]), abs(coef[active[k]])
        for i in range(size):
            if weights[active[i]] > 0:
                sign = math.copysign(1.0, coef[active[i]])
                rates[k, i] = -sign * sd[k] * directions[k, i] / variances[k]
    return sd, polyhedron_offsets(slack, rates)


def target_given_signs(
    fit: LassoFit, estimate: FloatArray, sd: FloatArray, with_score: FloatArray
) -> Truncated:
    """Any targets given (E, s). Row k of `with_score` is the covariance of target k with X'y."""
    on_active = with_score[:, fit.active]
    with_residual_score = with_score - on_active @ fit.regressions()
    return moving_given_signs(fit, estimate, sd, on_active @ fit.inverse, with_residual_score)


def moving_given_signs(
    fit: LassoFit,
    estimate: FloatArray,
    sd: FloatArray,
    with_refit: FloatArray,
    with_residual_score: FloatArray,
) -> Truncated:
    """Any targets given (E, s), from their covariances with the refit and with X'(its residuals).

    The slack is the fit's own, so the estimate lies inside its truncation set however poor the
    covariances are.
    """
    coef, penalised = fit.coef[fit.active], fit.weights[fit.active] > 0
    inactive = (fit.coef == 0) & (fit.weights > 0)
    score = fit.score[inactive] / fit.weights[inactive]
    # Discrete data can tie a score with its penalty. Rounding must then decide neither whether
    # the constraint is tight nor whether the target moves it.
    moves = _beyond_rounding(with_residual_score[:, inactive] / np.outer(sd, fit.weights[inactive]))
    room = _beyond_rounding(np.concatenate([1 - score, 1 + score]))
    slack = np.concatenate([np.abs(coef[penalised]), np.maximum(room, 0)])
    rates = np.hstack([(-np.sign(coef) * with_refit / sd[:, None])[:, penalised], moves, -moves])
    return Truncated(estimate.copy(), sd, polyhedron_offsets(slack, np.ascontiguousarray(rates)))


def _beyond_rounding(shares: FloatArray) -> FloatArray:
    return np.where(np.abs(shares) < 1e-12, 0.0, shares)
