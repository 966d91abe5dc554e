"""Reference laws given the active set and its signs, (E, s), or given the active set alone.

The event (E, s) is a polyhedron in the active coefficients b_E and the inactive scores g_I:
s_k b_k > 0 for each penalised k in E, and |g_j| < w_j for each j outside it.
"""

import math

import numpy as np

from simstudy.arrays import FloatArray, IntArray
from simstudy.compiled import compiled

from ..lasso.line import follow_line
from .lemma import polyhedron_offsets
from .selection import TIE, Selection
from .truncated_normal import Truncated


def partial_given_signs(fit: Selection, sigma: float) -> Truncated:
    """The selected model's coefficients given (E, s). They do not move the inactive scores."""
    return Truncated(*partial_law(fit.refit, fit.inverse, fit.coef, fit.weights, fit.active, sigma))


@compiled
def partial_law(
    refit: FloatArray,
    inverse: FloatArray,
    coef: FloatArray,
    weights: FloatArray,
    active: IntArray,
    sigma: float,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    size = len(active)
    estimate, sd, slack = np.empty(size), np.empty(size), np.empty(size)
    rates = np.zeros((size, size))
    for k in range(size):
        estimate[k], sd[k] = refit[k], sigma * math.sqrt(inverse[k, k])
        slack[k] = abs(coef[active[k]])
        for i in range(size):
            if weights[active[i]] > 0:
                sign = math.copysign(1.0, coef[active[i]])
                rates[k, i] = -sign * sd[k] * inverse[k, i] / inverse[k, k]
    return estimate, sd, polyhedron_offsets(slack, rates)


def target_given_signs(
    fit: Selection, estimate: FloatArray, sd: FloatArray, with_score: FloatArray
) -> Truncated:
    """Any targets given (E, s). Row k of `with_score` is the covariance of target k with X'y."""
    on_active = with_score[:, fit.active]
    with_residual_score = with_score - on_active @ fit.regressions()
    return moving_given_signs(fit, estimate, sd, on_active @ fit.inverse, with_residual_score)


def moving_given_signs(
    fit: Selection,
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


def partial_given_active(fit: Selection, sigma: float) -> Truncated:
    """The selected model's coefficients given E, whatever the signs.

    Where the LASSO selects E, it agrees with the LASSO on the columns E alone. So that small
    problem is followed along each target's line, and a segment is kept if all of E is active on
    it and its signs pass the inactive constraints, which do not depend on the place on the line.
    """
    size, variance = len(fit.active), fit.inverse.diagonal()
    sd = sigma * np.sqrt(variance)
    if size == 0:
        return Truncated(np.empty(0), sd, np.empty((0, 1, 2)))
    weights, coef, score = fit.weights[fit.active], fit.coef[fit.active], fit.score[fit.active]
    root, regressions = np.linalg.cholesky(fit.gram).astype(float), fit.regressions()
    inactive = (fit.coef == 0) & (fit.weights > 0)
    pull = np.ascontiguousarray(regressions[:, inactive])
    limits = fit.score[inactive], (1 + TIE) * fit.weights[inactive]
    sets = []
    for direction in np.diag(sd / variance):
        down, up = (
            _segments_of_active_set(
                *follow_line(root, score, d, weights, coef, math.inf), coef, weights, pull, *limits
            )
            for d in (-direction, direction)
        )
        sets.append((-down[::-1, ::-1], up))
    offsets = np.zeros((size, max(len(down) + len(up) for down, up in sets), 2))
    for row, (down, up) in zip(offsets, sets, strict=True):
        row[: len(down)], row[len(down) : len(down) + len(up)] = down, up
    return Truncated(fit.refit.copy(), sd, offsets)


@compiled
def _segments_of_active_set(
    knots: FloatArray,
    coefs: FloatArray,
    slopes: FloatArray,
    observed: FloatArray,
    weights: FloatArray,
    pull: FloatArray,
    inactive_score: FloatArray,
    inactive_weights: FloatArray,
) -> FloatArray:
    """The ends of the segments on which the whole LASSO selects exactly these columns."""
    ends, kept, score = np.empty((len(coefs), 2)), 0, np.empty(len(inactive_score))
    for segment in range(len(coefs)):
        selected = True
        for k in range(len(weights)):
            selected &= weights[k] == 0 or coefs[segment, k] != 0 or slopes[segment, k] != 0
        if not selected:
            continue
        inside = min((knots[segment + 1] - knots[segment]) / 2, 1.0)
        for j in range(len(score)):
            score[j] = inactive_score[j]
        for k in range(len(weights)):
            if (coefs[segment, k] + inside * slopes[segment, k] > 0) != (observed[k] > 0):
                for j in range(len(score)):
                    score[j] -= 2 * math.copysign(weights[k], observed[k]) * pull[k, j]
        for j in range(len(score)):
            selected &= abs(score[j]) <= inactive_weights[j]
        if selected:
            ends[kept, 0], ends[kept, 1] = knots[segment], knots[segment + 1]
            kept += 1
    return ends[:kept]
