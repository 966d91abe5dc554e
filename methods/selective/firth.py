"""Firth's (1993) logistic estimate, which maximises the likelihood times Jeffreys' prior.

It has no bias of order 1 / n, and it is finite even if the classes are separated.
"""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled_sums

from ..lasso.linear import append, cross_product, dot, solve

# The estimate is settled when a step is shorter than this, in standard deviations.
TOLERANCE = 1e-7
COLLINEAR_MODEL = "the logistic model's columns are collinear on its rows"


@compiled_sums
def fit_firth(
    X: FloatArray, y: FloatArray, model: IntArray, start: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The coefficients of the columns `model`, and V = (X'WX)^-1 at them.

    They solve X'(y - pi + h (1/2 - pi)) = 0, where h_i = W_i x_i'V x_i. For fixed h that is a
    logistic fit in which row i counts 1 + h_i times, and each step is a damped one for that fit.
    """
    n, size = len(y), len(model)
    columns, weighted, coef = np.empty((size, n)), np.empty((size, n)), np.empty(size)
    for k in range(size):
        coef[k] = start[k]
        for i in range(n):
            columns[k, i] = X[i, model[k]]
    mean, curvature = np.empty(n), np.empty(n)
    eta = cross_product(columns, coef)
    for _ in range(2000):
        for i in range(n):
            odds = math.exp(-abs(eta[i]))
            smaller = odds / (1 + odds)
            mean[i], curvature[i] = 1 - smaller if eta[i] > 0 else smaller, smaller * (1 - smaller)
        for k in range(size):
            for i in range(n):
                weighted[k, i] = curvature[i] * columns[k, i]
        inverse = _invert(np.dot(weighted, columns.T))
        solved, leverage = np.dot(inverse, weighted), np.zeros(n)
        for k in range(size):
            for i in range(n):
                leverage[i] += solved[k, i] * columns[k, i]
        for i in range(n):
            mean[i] = y[i] - mean[i] + leverage[i] * (0.5 - mean[i])
        score = np.dot(columns, mean)
        step = cross_product(inverse, score)
        gain = dot(step, score)
        if gain < TOLERANCE**2:
            return coef, inverse
        change, bend, largest = cross_product(columns, step), 0.0, 0.0
        for i in range(n):
            bend += curvature[i] * (1 + leverage[i]) * change[i] ** 2
            largest = max(largest, abs(change[i]))
        # Newton's length along the step, cut so that no log-odds moves by more than 2 or so.
        length = min(gain / bend, (2 + math.log1p(largest)) / largest)
        for k in range(size):
            coef[k] += length * step[k]
        for i in range(n):
            eta[i] += length * change[i]
    raise ValueError("Firth's estimate does not settle: the columns are too nearly collinear")


@compiled_sums
def _invert(gram: FloatArray) -> FloatArray:
    """The inverse. `gram` is overwritten by its Cholesky factor."""
    size = len(gram)
    inverse = np.zeros((size, size))
    for k in range(size):
        if not append(gram, k):
            raise ValueError(COLLINEAR_MODEL)
    for k in range(size):
        inverse[k, k] = 1.0
        solve(gram, size, inverse[k])
    return inverse
