"""Reference laws for the selected variables' coefficients in the model with all the columns."""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

from ..lasso.linear import dot, enter, index, leave, solve
from ..lasso.quadratic import NEARLY_COLLINEAR, minimise
from .lasso_fit import FullModel, LassoFit, full_fit
from .polyhedron import target_given_signs
from .truncated_normal import Truncated


def full_given_signs(fit: LassoFit, sigma: float) -> Truncated:
    """Given (E, s). The covariance of coefficient j with X'y is sigma^2 in place j, else 0."""
    full, variance = _identified(fit)
    with_score = sigma**2 * (fit.active[:, None] == np.arange(len(fit.coef)))
    return target_given_signs(fit, full.estimate[fit.active], sigma * np.sqrt(variance), with_score)


def full_given_selected(fit: LassoFit, sigma: float) -> Truncated:
    """Each coefficient given only that its own variable is selected.

    Along its line only c_j moves, so the LASSO without column j stays as it is, and j is left
    out exactly when its score against that fit is within its penalty.
    """
    full, variance = _identified(fit)
    sd = sigma * np.sqrt(variance)
    offsets = np.empty((len(sd), 2, 2))
    offsets[:, 0, 0], offsets[:, 1, 1] = -math.inf, math.inf
    c, weights = full.gram @ fit.coef + fit.score, fit.weights[fit.active]
    score = _scores_when_left_out(full.gram.copy(), c, fit.weights.copy(), fit.coef, fit.active)
    offsets[:, 0, 1] = (-weights - score) * variance / sd
    offsets[:, 1, 0] = (weights - score) * variance / sd
    return Truncated(full.estimate[fit.active], sd, offsets)


def _identified(fit: LassoFit) -> tuple[FullModel, FloatArray]:
    full = full_fit(fit, "the full model")
    p = len(fit.coef)
    if len(full.kept) < p:
        first = np.setdiff1d(np.arange(p), full.kept)[0] - fit.intercept
        raise ValueError(
            f"the full model's coefficients are not identified: column {first} of X is zero, "
            "a duplicate or a linear combination of those before it"
        )
    return full, _inverse_diagonal(full.factor, fit.active)


@compiled
def _inverse_diagonal(factor: FloatArray, columns: IntArray) -> FloatArray:
    diagonal = np.empty(len(columns))
    for k in range(len(columns)):
        unit = np.zeros(len(factor))
        unit[columns[k]] = 1.0
        solve(factor, len(factor), unit)
        diagonal[k] = unit[columns[k]]
    return diagonal


@compiled
def _scores_when_left_out(
    gram: FloatArray, c: FloatArray, weights: FloatArray, coef: FloatArray, active: IntArray
) -> FloatArray:
    """Each fit without one variable starts from the LASSO's own solution and Cholesky factor."""
    p = len(c)
    own_factor, own_members, own_size = np.empty((p, p)), np.empty(p, np.intp), index(0)
    for j in active:
        if coef[j] != 0:
            if not enter(gram, own_factor, own_members, own_size, j):
                raise ValueError(NEARLY_COLLINEAR)
            own_size += 1
    factor, members = np.empty((p, p)), np.empty(p, np.intp)
    scores, without = np.empty(len(active)), np.empty(p)
    for k in range(len(active)):
        j, size = active[k], own_size
        for i in range(p):
            without[i] = coef[i]
        for row in range(size):
            members[row] = own_members[row]
            for i in range(row + 1):
                factor[row, i] = own_factor[row, i]
        if coef[j] != 0:
            leave(factor, members, size, j)
            size -= 1
        weight, weights[j], without[j] = weights[j], math.inf, 0.0
        minimise(gram, c, weights, without, factor, members, size)
        weights[j], scores[k] = weight, c[j] - dot(gram[j], without)
    return scores
