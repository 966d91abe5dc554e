"""The solution of min b'Qb/2 - (c + t d)'b + sum w|b| as t grows. It is piecewise linear."""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

from .linear import append, cross_product, dot, index, leave, solve

# A rate of change below this share of its terms is rounding, and never leads to a knot.
STILL = 1e-11
ENDLESS = "the LASSO path does not end: the columns are too nearly collinear"


@compiled
def follow_line(
    columns: FloatArray,
    score: FloatArray,
    d: FloatArray,
    weights: FloatArray,
    start: FloatArray,
    stop: float,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Follow the solution from t = 0 to `stop`, which may be infinite; negate `d` to go back.

    Q is `columns @ columns.T`: pass X transposed, or any other root of Q. `d` must lie in the
    range of Q, as X'v does. `start` is the solution at t = 0 and `score` is c - Q start.

    Returns `knots`, `coefs` and `slopes`. Segment i runs from `knots[i]` to `knots[i + 1]`, and
    on it the solution is `coefs[i] + (t - knots[i]) * slopes[i]`. The last knot is `stop`.
    """
    p, n = columns.shape
    room = min(p, n) + 1
    factor, active, step = np.empty((room, room)), np.empty(room, np.intp), np.empty(room)
    coef, gradient, rate = np.empty(p), np.empty(p), np.empty(p)
    signs, norms = np.zeros(p), np.empty(p)
    size = index(0)
    for j in range(p):
        coef[j], gradient[j] = start[j], score[j]
        norms[j] = math.sqrt(dot(columns[j], columns[j]))
        if coef[j] != 0:
            if not _enter(columns, factor, active, size, j):
                raise ValueError("the columns of the starting solution are collinear")
            signs[j] = math.copysign(1.0, coef[j])
            size += 1
    knots, coefs, slopes = np.zeros(17), np.empty((16, p)), np.empty((16, p))
    segments, t, spanned = index(0), 0.0, np.zeros(p)
    for _ in range(10_000 + 1000 * p):
        for i in range(size):
            step[i] = d[active[i]]
        solve(factor, size, step)
        slope = np.zeros(p)
        for i in range(size):
            slope[active[i]] = step[i]
        motion = cross_product(columns, slope)
        noise = STILL * math.sqrt(dot(motion, motion))
        length, changing = stop - t, index(-1)
        for j in range(p):
            reach, rate[j] = math.inf, 0.0
            if signs[j] == 0 and spanned[j] == 0:
                rate[j] = d[j] - dot(columns[j], motion)
                if abs(rate[j]) > STILL * abs(d[j]) + noise * norms[j]:
                    reach = max((math.copysign(weights[j], rate[j]) - gradient[j]) / rate[j], 0.0)
            elif weights[j] > 0 and signs[j] * slope[j] * norms[j] < -noise:
                reach = max(-coef[j] / slope[j], 0.0)
            if reach < length:
                length, changing = reach, j
        if length > 0 or changing < 0:
            if segments == len(coefs):
                knots, coefs, slopes = _resized(knots, coefs, slopes, 2 * segments)
            for j in range(p):
                coefs[segments, j], slopes[segments, j] = coef[j], slope[j]
            segments += 1
            t = knots[segments] = stop if changing < 0 else t + length
        if changing < 0:
            return _resized(knots, coefs, slopes, segments)
        for j in range(p):
            coef[j] += length * slope[j]
            gradient[j] += length * rate[j]
        if signs[changing] != 0:
            gradient[changing] = signs[changing] * weights[changing]
            coef[changing] = signs[changing] = 0.0
            leave(factor, active, size, changing)
            size, spanned = size - 1, np.zeros(p)
        elif size + 1 < room and _enter(columns, factor, active, size, changing):
            signs[changing] = math.copysign(1.0, rate[changing])
            size += 1
        else:
            # Its score is a fixed combination of the active ones until one of those leaves.
            spanned[changing] = 1.0
    raise ValueError(ENDLESS)


@compiled
def _enter(columns: FloatArray, factor: FloatArray, active: IntArray, size: int, j: int) -> bool:
    active[size] = j
    for i in range(size + 1):
        factor[size, i] = dot(columns[j], columns[active[i]])
    return size < columns.shape[1] and append(factor, size)


@compiled
def _resized(
    knots: FloatArray, coefs: FloatArray, slopes: FloatArray, segments: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    p = coefs.shape[1]
    new_knots = np.zeros(segments + 1)
    new_coefs, new_slopes = np.empty((segments, p)), np.empty((segments, p))
    for i in range(min(segments, len(coefs))):
        new_knots[i + 1] = knots[i + 1]
        for j in range(p):
            new_coefs[i, j], new_slopes[i, j] = coefs[i, j], slopes[i, j]
    return new_knots, new_coefs, new_slopes
