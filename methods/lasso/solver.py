"""The Gaussian and the logistic LASSO, solved on a growing working set of columns.

Only the working set's Gram matrix is formed, so p may be far larger than n. Each round ends with
one pass over X that checks the KKT conditions of all the other columns.
"""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled, compiled_sums

from .linear import cross_product, dot, index
from .quadratic import NEARLY_COLLINEAR, minimise

KKT_TOLERANCE = 1e-9


@compiled
def solve_lasso(
    X: FloatArray, y: FloatArray, weights: FloatArray, logistic: bool, start: FloatArray
) -> tuple[FloatArray, FloatArray, IntArray, FloatArray, FloatArray]:
    """Minimise |y - Xb|^2 / 2, or the logistic negative log-likelihood, plus sum w_j |b_j|.

    Nothing is centred, scaled or divided by n; an intercept is a column of ones with weight 0.
    `start` is an earlier solution for the same X, or an empty array. Returns

    - the coefficients, with exact zeros;
    - the score X'(y - fitted mean);
    - the active columns in order: those with a non-zero coefficient or no penalty;
    - their Gram matrix X'WX;
    - the diagonal of W: ones, or pi (1 - pi) at the solution.

    If the solution is not unique, as with duplicate columns, this is one of them. Raises
    ValueError if the data are not finite or the KKT conditions cannot be met.
    """
    n, p = X.shape
    coef, residual, curvature = np.zeros(p), np.empty(n), np.empty(n)
    for i in range(n):
        if logistic and not 0 <= y[i] <= 1:
            raise ValueError("a logistic fit needs y between 0 and 1")
        residual[i], curvature[i] = (y[i] - 0.5, 0.25) if logistic else (y[i], 1.0)
    score = cross_product(X, residual)
    for j in range(p):
        if not math.isfinite(score[j]):
            raise ValueError("X or y holds a value that is not finite")
    for j in range(len(start)):
        coef[j] = start[j]
    members, place = np.empty(p, np.intp), np.zeros(p, np.intp)
    columns, gram, size = np.empty((0, n)), np.empty((0, 0)), index(0)
    while True:
        before, size = size, _recruit(score, weights, coef, members, place, size)
        if size == before:
            break
        columns, gram = _extended(X, members, size, columns, gram)
        own_weights, own_coef = np.empty(size), np.empty(size)
        for i in range(size):
            own_weights[i], own_coef[i] = weights[members[i]], coef[members[i]]
        _descend(columns, y, own_weights, logistic, own_coef, residual, curvature, gram, before)
        for i in range(size):
            coef[members[i]] = own_coef[i]
        score = cross_product(X, residual)
    active, active_gram = _verified(y, weights, coef, score, place, columns, gram)
    return coef, score, active, active_gram, curvature


@compiled
def _recruit(
    score: FloatArray,
    weights: FloatArray,
    coef: FloatArray,
    members: IntArray,
    place: IntArray,
    size: int,
) -> int:
    """Add the worst violators, at most doubling the set. `place` counts from 1; 0 is outside."""
    for j in range(len(score)):
        if place[j] == 0 and (weights[j] == 0 or coef[j] != 0):
            members[size], place[j] = j, size + 1
            size += 1
    end = size
    for j in range(len(score)):
        if place[j] == 0 and abs(score[j]) > weights[j]:
            members[end] = j
            end += 1
    grown = min(end, size + max(size, 16))
    for slot in range(size, grown):
        best, largest = slot, 0.0
        for other in range(slot, end):
            ratio = abs(score[members[other]]) / weights[members[other]]
            if ratio > largest:
                best, largest = other, ratio
        members[slot], members[best] = members[best], members[slot]
        place[members[slot]] = slot + 1
    return grown


@compiled
def _extended(
    X: FloatArray, members: IntArray, size: int, columns: FloatArray, gram: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The working columns as rows, and their Gram matrix with the new part left unfilled."""
    n, before = len(X), len(columns)
    more_columns, more_gram = np.empty((size, n)), np.empty((size, size))
    for k in range(before):
        for i in range(n):
            more_columns[k, i] = columns[k, i]
        for i in range(before):
            more_gram[k, i] = gram[k, i]
    for first in range(0, n, 64):
        for k in range(before, size):
            for i in range(first, min(n, first + 64)):
                more_columns[k, i] = X[i, members[k]]
    return more_columns, more_gram


@compiled_sums
def _descend(
    columns: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    logistic: bool,
    coef: FloatArray,
    residual: FloatArray,
    curvature: FloatArray,
    gram: FloatArray,
    filled: int,
) -> None:
    """Proximal Newton steps on the working set; the Gaussian loss needs only one.

    Leaves `residual`, `curvature` and `gram` at the solution.
    """
    size, n = columns.shape
    c, trial, weighted = np.empty(size), np.empty(size), np.empty(n)
    factor, active = np.empty((size, size)), np.empty(size, np.intp)
    eta, done = cross_product(columns, coef), False
    for _ in range(200):
        _evaluate(y, eta, logistic, residual, curvature)
        for j in range(0 if logistic else filled, size):
            for i in range(n):
                weighted[i] = curvature[i] * columns[j, i]
            for k in range(j + 1):
                gram[j, k] = gram[k, j] = dot(weighted, columns[k])
        if done:
            return
        filled = size
        for j in range(size):
            c[j], trial[j] = dot(columns[j], residual) + dot(gram[j], coef), coef[j]
        minimise(gram, c, weights, trial, factor, active, index(0))
        trial_eta, change = cross_product(columns, trial), 0.0
        for i in range(n):
            change = max(change, abs(trial_eta[i] - eta[i]))
        done = not logistic or change < 1e-6
        # A step that moves no log-odds by more than 1 always descends (Bach 2010).
        while not done and change > 1 and _rises(y, weights, eta, coef, trial_eta, trial):
            change /= 2
            for j in range(size):
                trial[j] = (trial[j] + coef[j]) / 2
            trial_eta = cross_product(columns, trial)
        eta = trial_eta
        for j in range(size):
            coef[j] = trial[j]
    raise ValueError(
        "the logistic fit has no solution: unpenalised columns separate the two classes"
    )


@compiled
def _evaluate(
    y: FloatArray, eta: FloatArray, logistic: bool, residual: FloatArray, curvature: FloatArray
) -> None:
    for i in range(len(y)):
        if logistic:
            odds = math.exp(-abs(eta[i]))
            smaller = odds / (1 + odds)
            residual[i] = (y[i] - 1) + smaller if eta[i] > 0 else y[i] - smaller
            curvature[i] = smaller * (1 - smaller)
        else:
            residual[i] = y[i] - eta[i]


@compiled
def _rises(
    y: FloatArray,
    weights: FloatArray,
    eta: FloatArray,
    coef: FloatArray,
    new_eta: FloatArray,
    new_coef: FloatArray,
) -> bool:
    """Whether the logistic objective is higher at the new point."""
    rise = 0.0
    for i in range(len(y)):
        rise += max(new_eta[i], 0.0) - max(eta[i], 0.0) - y[i] * (new_eta[i] - eta[i])
        rise += math.log((1 + math.exp(-abs(new_eta[i]))) / (1 + math.exp(-abs(eta[i]))))
    for j in range(len(coef)):
        rise += weights[j] * (abs(new_coef[j]) - abs(coef[j]))
    return rise > 0


@compiled
def _verified(
    y: FloatArray,
    weights: FloatArray,
    coef: FloatArray,
    score: FloatArray,
    place: IntArray,
    columns: FloatArray,
    gram: FloatArray,
) -> tuple[IntArray, FloatArray]:
    """The active set and its Gram matrix, once the residuals confirm the KKT conditions."""
    norms, size, scale = np.zeros(len(coef)), 0, 0.0
    for i in range(len(y)):
        scale += y[i] * y[i]
    scale = math.sqrt(scale)
    for j in range(len(coef)):
        if place[j] > 0:
            norms[j] = math.sqrt(dot(columns[place[j] - 1], columns[place[j] - 1]))
            scale += norms[j] * abs(coef[j])
            size += coef[j] != 0 or weights[j] == 0
    active, active_gram, size = np.empty(size, np.intp), np.empty((size, size)), 0
    for j in range(len(coef)):
        error = abs(score[j]) - weights[j]
        if coef[j] != 0 or weights[j] == 0:
            error = abs(score[j] - math.copysign(weights[j], coef[j]))
            active[size] = j
            size += 1
        if not error <= KKT_TOLERANCE * norms[j] * scale < math.inf:
            raise ValueError(NEARLY_COLLINEAR)
    for i in range(size):
        for k in range(size):
            active_gram[i, k] = gram[place[active[i]] - 1, place[active[k]] - 1]
    return active, active_gram
