"""The law of the selected model's coefficients given the active set E, whatever the signs.

Where the LASSO selects E, it agrees with the LASSO on the columns E alone, which is
b = refit - V g, with V the inverse Gram matrix and g the scores. Each score sits at +/- its
penalty, except on the set Z where b is zero. So along a target's line the solution is followed
through V_ZZ. Z stays small beside E, and a knot costs |E| |Z| where `follow_line` would pay |E|^2.
"""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

from ..lasso.line import ENDLESS, STILL
from ..lasso.linear import dot, enter, index, leave, solve
from .lasso_fit import TIE, LassoFit
from .truncated import Truncated


def partial_given_active(fit: LassoFit, sigma: float) -> Truncated:
    """A stretch of the line is kept if all of E is active on it and its signs pass the inactive
    constraints, which do not depend on the place on the line."""
    size, variance = len(fit.active), fit.variances()
    sd = sigma * np.sqrt(variance)
    if size == 0:
        return Truncated(np.empty(0), sd, np.empty((0, 1, 2)))
    inactive = (fit.coef == 0) & (fit.weights > 0)
    problem = fit.inverse.copy(), fit.weights[fit.active], fit.coef[fit.active]
    pull = np.ascontiguousarray(fit.regressions()[:, inactive].T)
    outside = pull, fit.score[inactive], (1 + TIE) * fit.weights[inactive]
    sets = []
    for motion in fit.matrix.uncentre(fit.inverse, fit.active) * (sd / variance)[:, None]:
        down, up = (_stretches(*problem, side * motion, sigma, *outside) for side in (-1, 1))
        sets.append([(-high, -low) for low, high in reversed(down)] + up)
    offsets = np.zeros((size, max(1, *map(len, sets)), 2))
    for row, pieces in zip(offsets, sets, strict=True):
        row[: len(pieces)] = np.reshape(pieces, (-1, 2))
    return Truncated(fit.estimates(), sd, offsets)


@compiled
def _stretches(
    inverse: FloatArray,
    weights: FloatArray,
    observed: FloatArray,
    motion: FloatArray,
    sigma: float,
    pull: FloatArray,
    inactive_score: FloatArray,
    inactive_weights: FloatArray,
) -> list[tuple[float, float]]:
    """The stretches of t > 0 on which the LASSO selects E, when t motion is added to the refit."""
    p = len(weights)
    factor, zeros, size = np.empty((p, p)), np.empty(p, np.intp), index(0)
    coef, signs, score, shift = np.empty(p), np.empty(p), np.empty(p), np.empty(p)
    rate, step, unit = np.empty(p), np.empty(p), np.empty(p)
    for j in range(p):
        coef[j], signs[j] = observed[j], math.copysign(1.0, observed[j])
        unit[j] = math.sqrt(inverse[j, j])
    noise, t = STILL * sigma, 0.0
    stretches = []
    for _ in range(10_000 + 1000 * p):
        # `rate` is that of the coefficient or, on Z, that of the score.
        for i in range(size):
            step[i] = motion[zeros[i]]
        solve(factor, size, step)
        for j in range(p):
            rate[j] = motion[j]
        for i in range(size):
            row, value = inverse[zeros[i]], step[i]
            for j in range(p):
                rate[j] -= value * row[j]
        for i in range(size):
            rate[zeros[i]] = step[i]
        length, changing, selected = math.inf, index(-1), size == 0
        for j in range(p):
            reach = math.inf
            if signs[j] == 0:
                if abs(rate[j]) * unit[j] > noise:
                    reach = max((math.copysign(weights[j], rate[j]) - score[j]) / rate[j], 0.0)
            elif weights[j] > 0:
                if signs[j] * rate[j] < -noise * unit[j]:
                    reach = max(-coef[j] / rate[j], 0.0)
                selected &= coef[j] != 0 or abs(rate[j]) > noise * unit[j]
            if reach < length:
                length, changing = reach, j
        if selected and length > 0:
            for j in range(p):
                shift[j] = weights[j] * (signs[j] - math.copysign(1.0, observed[j]))
            if _stay_inactive(shift, pull, inactive_score, inactive_weights):
                stretches.append((t, t + length))
        if changing < 0:
            return stretches
        t += length
        for j in range(p):
            if signs[j] == 0:
                score[j] += length * rate[j]
            else:
                coef[j] += length * rate[j]
        if signs[changing] == 0:
            leave(factor, zeros, size, changing)
            signs[changing], size = math.copysign(1.0, rate[changing]), size - 1
        elif enter(inverse, factor, zeros, size, changing):
            score[changing] = signs[changing] * weights[changing]
            coef[changing], signs[changing], size = 0.0, 0.0, size + 1
        else:
            break
    raise ValueError(ENDLESS)


@compiled
def _stay_inactive(
    shift: FloatArray, pull: FloatArray, score: FloatArray, weights: FloatArray
) -> bool:
    """Whether the scores outside E stay within their penalties when those of E shift."""
    for j in range(len(score)):  # noqa: SIM110  # numba has no generator expressions.
        if abs(score[j] + dot(pull[j], shift)) > weights[j]:
            return False
    return True
