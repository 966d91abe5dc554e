"""Minimise b'Qb/2 - c'b + sum w|b| exactly, by a primal active-set method.

Each step solves the problem for the current active set and signs, stops short if a coefficient
reaches zero, and otherwise lets in the worst violator of the KKT conditions (Osborne, Presnell
and Turlach 2000). The objective falls at every step, so the method ends, and zeros are exact.
"""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

from .linear import enter, index, leave, solve

# Relative to the terms that a gradient sums: anything smaller is rounding.
ROUNDING = 1e-12
NEARLY_COLLINEAR = (
    "the LASSO cannot be solved: its active columns are too nearly collinear "
    "or, for a logistic fit, they separate the two classes"
)


@compiled
def minimise(
    gram: FloatArray,
    c: FloatArray,
    weights: FloatArray,
    coef: FloatArray,
    factor: FloatArray,
    active: IntArray,
    size: int,
) -> int:
    """Move `coef`, a starting point, to the minimum. An infinite weight holds a zero in place.

    `factor` is that of `active[:size]`, which may be any of the start's active variables, or none.
    Both are left at the solution, whose size is returned, for a next problem to start from.
    """
    p = len(c)
    signs, step, gradient, scale = np.zeros(p), np.empty(p), np.empty(p), np.empty(p)
    for i in range(size):
        signs[active[i]] = math.copysign(1.0, coef[active[i]])
    for j in range(p):
        if coef[j] != 0 and signs[j] == 0:
            if enter(gram, factor, active, size, j):
                signs[j], size = math.copysign(1.0, coef[j]), size + 1
            else:
                coef[j] = 0.0
    settled = size == 0
    for _ in range(1000 + 100 * p):
        _gradient(gram, c, coef, active, size, gradient, scale)
        entering = index(-1)
        if settled:
            entering = _worst_violator(gram, weights, signs, gradient, scale)
            if entering < 0:
                return size
            signs[entering] = math.copysign(1.0, gradient[entering])
            if enter(gram, factor, active, size, entering):
                size, entering = size + 1, index(-1)
        # A violator in the span of the active columns takes the place of one of them, along
        # the direction that leaves the fit as it is.
        swap = entering >= 0
        for i in range(size):
            j = active[i]
            toward_minimum = gradient[j] - weights[j] * signs[j]
            step[i] = -signs[entering] * gram[entering, j] if swap else toward_minimum
        solve(factor, size, step)
        length, leaving = math.inf if swap else 1.0, index(-1)
        for i in range(size):
            j = active[i]
            if weights[j] > 0 and signs[j] * step[i] < 0:
                # A coefficient that would end within rounding of zero is a tie, and leaves too.
                slack = abs(coef[j]) - 0.1 * ROUNDING * scale[j] / gram[j, j]
                if slack <= length * abs(step[i]):
                    length, leaving = min(length, abs(coef[j] / step[i])), i
        if length == math.inf:
            break
        for i in range(size):
            coef[active[i]] += length * step[i]
        settled = leaving < 0
        if not settled:
            coef[active[leaving]] = signs[active[leaving]] = 0.0
            leave(factor, active, size, active[leaving])
            size -= 1
        if swap:
            coef[entering] = length * signs[entering]
            if not enter(gram, factor, active, size, entering):
                break
            size += 1
    raise ValueError(NEARLY_COLLINEAR)


@compiled
def _gradient(
    gram: FloatArray,
    c: FloatArray,
    coef: FloatArray,
    active: IntArray,
    size: int,
    gradient: FloatArray,
    scale: FloatArray,
) -> None:
    """Fill `gradient` with c - Qb, and `scale` with the size of the terms in each sum."""
    for j in range(len(c)):
        gradient[j], scale[j] = c[j], abs(c[j])
    # Four rows at a time, since the loop waits on its stores.
    for i in range(0, size, 4):
        r, s = active[i], active[min(i + 1, size - 1)]
        t, u = active[min(i + 2, size - 1)], active[min(i + 3, size - 1)]
        a, b = coef[r], coef[s] * (i + 1 < size)
        d, e = coef[t] * (i + 2 < size), coef[u] * (i + 3 < size)
        for j in range(len(c)):
            w, x, y, z = a * gram[r, j], b * gram[s, j], d * gram[t, j], e * gram[u, j]
            gradient[j] -= (w + x) + (y + z)
            scale[j] += (abs(w) + abs(x)) + (abs(y) + abs(z))


@compiled
def _worst_violator(
    gram: FloatArray,
    weights: FloatArray,
    signs: FloatArray,
    gradient: FloatArray,
    scale: FloatArray,
) -> int:
    worst, largest = -1, 0.0
    for j in range(len(weights)):
        excess = abs(gradient[j]) - weights[j]
        if signs[j] == 0 and excess > ROUNDING * scale[j]:
            gain = excess / math.sqrt(gram[j, j])
            if gain > largest:
                worst, largest = j, gain
    return worst
