"""The model with all the columns, and the laws of the selected variables' coefficients in it."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray, IntArray, as_vector
from simstudy.numerics.compiled import compiled

from ..lasso.linear import dot, enter, index, leave, solve, solve_forward
from ..lasso.quadratic import NEARLY_COLLINEAR, minimise
from ..lasso.solver import solve_lasso
from .lasso_fit import ColumnError, LassoFit
from .polyhedron import target_given_signs
from .truncated import Truncated


class FullGram(NamedTuple):
    """Q, and the Cholesky factor of the columns that are not combinations of earlier ones."""

    gram: FloatArray
    factor: FloatArray
    kept: IntArray

    def solve(self, score: FloatArray) -> FloatArray:
        """Q^-1 times a vector, with 0 for the other columns."""
        return _solve_kept(self.factor, self.kept, score)


@shared
def factorise(X: FloatArray, curvature: FloatArray | None) -> FullGram:
    root = X if curvature is None else X * np.sqrt(curvature)[:, None]
    gram = root.T @ root
    return FullGram(gram, *_factorise(gram))


def identify(fit: LassoFit) -> FullGram:
    """The factor at the fit. It is an error if the full model has no unique coefficients."""
    n, p = fit.X.shape
    if p > n:
        raise ValueError(
            f"the full model needs more rows than columns, not {n} rows and "
            f"{p - fit.lasso.intercept} columns" + " with an intercept" * fit.lasso.intercept
        )
    full = factorise(fit.X, fit.curvature if fit.logistic else None)
    if len(full.kept) < p:
        raise ColumnError(
            "the full model's coefficients are not identified: column {} of X is constant, "
            "a duplicate or a linear combination of those before it",
            int(np.setdiff1d(np.arange(p), full.kept)[0]) - fit.lasso.intercept,
        )
    return full


def full_given_signs(fit: LassoFit, sigma: float) -> Truncated:
    """Given (E, s). The covariance of coefficient j with X'y is sigma^2 in place j, else 0."""
    contrasts, estimate, variance = _full_estimates(fit, identify(fit))
    return target_given_signs(fit, estimate, sigma * np.sqrt(variance), sigma**2 * contrasts)


def full_given_selected(fit: LassoFit, sigma: float) -> Truncated:
    """Each coefficient given only that its own variable is selected.

    Along its line only c_j moves, so the LASSO without column j stays as it is, and j is left
    out exactly when its score against that fit is within its penalty.
    """
    full = identify(fit)
    _, estimate, variance = _full_estimates(fit, full)
    score = _scores_when_left_out(
        full.gram.copy(), fit.score, fit.weights.copy(), fit.coef, fit.active
    )
    return outside_penalty(fit, estimate, variance, score, sigma)


def outside_penalty(
    fit: LassoFit, estimate: FloatArray, variance: FloatArray, score: FloatArray, sigma: float
) -> Truncated:
    """The law given that each score against the fit without its column exceeds its penalty."""
    return Truncated(estimate, *_outer_offsets(variance, score, fit.weights, fit.active, sigma))


@compiled
def _outer_offsets(
    variance: FloatArray, score: FloatArray, weights: FloatArray, active: IntArray, sigma: float
) -> tuple[FloatArray, FloatArray]:
    sd, offsets = np.empty(len(active)), np.empty((len(active), 2, 2))
    for k in range(len(active)):
        sd[k], weight = sigma * math.sqrt(variance[k]), weights[active[k]]
        offsets[k, 0, 0], offsets[k, 0, 1] = -math.inf, (-weight - score[k]) * variance[k] / sd[k]
        offsets[k, 1, 0], offsets[k, 1, 1] = (weight - score[k]) * variance[k] / sd[k], math.inf
    return sd, offsets


def logistic_scores_when_left_out(fit: LassoFit) -> FloatArray:
    """Each active column's score at the logistic LASSO that is refitted without it."""
    scores = np.zeros(len(fit.active))
    for k, j in enumerate(fit.active):
        if fit.weights[j] > 0:
            weights, start = fit.weights.copy(), fit.coef.copy()
            weights[j], start[j] = np.finfo(float).max, 0.0
            scores[k] = solve_lasso(fit.X, fit.y, as_vector(weights, "weights"), True, start)[1][j]
    return scores


def full_contrasts(fit: LassoFit) -> FloatArray:
    """Row k picks the kth active variable's coefficient, at the given origins, from them all."""
    contrasts = _unit_rows(fit.active, len(fit.coef))
    if fit.matrix.centre is not None:
        contrasts[0] -= fit.matrix.centre
    return contrasts


def _full_estimates(fit: LassoFit, full: FullGram) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The contrasts, their least-squares or one-step estimates, and the variances if sigma is 1."""
    contrasts = full_contrasts(fit)
    return contrasts, *_step_to_refit(full.factor, contrasts, fit.coef, fit.score)


@compiled
def _unit_rows(columns: IntArray, p: int) -> FloatArray:
    rows = np.zeros((len(columns), p))
    for k in range(len(columns)):
        rows[k, columns[k]] = 1.0
    return rows


@compiled
def _step_to_refit(
    factor: FloatArray, contrasts: FloatArray, coef: FloatArray, score: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """a'(b + Q^-1 score) and a'Q^-1 a for each row a. Q has full rank."""
    estimate, variance, step = np.empty(len(contrasts)), np.empty(len(contrasts)), score.copy()
    solve_forward(factor, len(coef), step)
    for k in range(len(contrasts)):
        row = contrasts[k].copy()
        solve_forward(factor, len(coef), row)
        estimate[k], variance[k] = dot(contrasts[k], coef) + dot(row, step), dot(row, row)
    return estimate, variance


@compiled
def _factorise(gram: FloatArray) -> tuple[FloatArray, IntArray]:
    p = len(gram)
    factor, kept, size = np.empty((p, p)), np.empty(p, np.intp), index(0)
    for j in range(p):
        size += enter(gram, factor, kept, size, j)
    return factor, kept[:size]


@compiled
def _solve_kept(factor: FloatArray, kept: IntArray, score: FloatArray) -> FloatArray:
    solution, work = np.zeros(len(score)), np.empty(len(kept))
    for i in range(len(kept)):
        work[i] = score[kept[i]]
    solve(factor, len(kept), work)
    for i in range(len(kept)):
        solution[kept[i]] = work[i]
    return solution


@compiled
def _scores_when_left_out(
    gram: FloatArray, score: FloatArray, weights: FloatArray, coef: FloatArray, active: IntArray
) -> FloatArray:
    """Each fit without one variable starts from the LASSO's own solution and Cholesky factor."""
    p = len(coef)
    c = np.empty(p)
    for j in range(p):
        c[j] = dot(gram[j], coef) + score[j]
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
