"""Fits that leave out one fold at a time: their held-out residuals and their predictions.

Rows are given as `folds`, each row's fold numbered from 0, or None for one row per fold.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.features import Features, as_numbers

from ..learners.base import Learner, Model, check_predictions, fit_any, read_for
from .contenders import Index, blocks, norms
from .hat import LEAST_SLACK, Hat, fit_hat, is_linear

# The most predictions held at once, 128 MB of them.
MOST_PREDICTIONS = 1 << 24


class Shifts(NamedTuple):
    """Predictions for a run of test points.

    Without row i's fold, the prediction at point j is `centre[j]` plus the entry (j, i) of
    `at(points, rows)`, a new table. That entry is at most `size[j] * lever[i]` in magnitude.
    `mean` is the average of those predictions over the rows.
    """

    centre: FloatArray
    at: Callable[[Index, Index], FloatArray]
    size: FloatArray
    lever: FloatArray | float
    mean: FloatArray


class LeftOut(NamedTuple):
    """Absolute held-out residuals, and the predictions for all test points, run after run."""

    residuals: FloatArray
    runs: Callable[[], Iterable[Shifts]]


@shared
def leave_out(
    learner: Learner,
    X: Features,
    y: FloatArray,
    X_test: Features,
    folds: IntArray | None,
    seed: int,
    closed_form: bool,
) -> LeftOut:
    """Everything that does not depend on the level, so that further levels need no fit."""
    if len(y) < 2:
        raise ValueError(f"leaving rows out needs at least 2 of them, not {len(y)}")
    labels = np.arange(len(y)) if folds is None else folds
    residuals = np.empty(len(y))

    def refit(fold: int) -> Model:
        held = labels == fold
        model = fit_any(learner, X[~held], y[~held], seed, f"fold {fold}")
        residuals[held] = y[held] - model.predict(read_for(model, X[held]))
        return model

    if closed_form and is_linear(learner):
        runs = _by_formula(
            fit_hat(learner, as_numbers(X), y), as_numbers(X_test), folds, residuals, refit
        )
    else:
        runs = _by_refitting(X_test, labels, refit)
    return LeftOut(check_predictions(np.abs(residuals)), runs)


def _by_refitting(
    X_test: Features, folds: IntArray, refit: Callable[[int], Model]
) -> Callable[[], Iterable[Shifts]]:
    """Keep the table of predictions and no model or, if that table is too large, the models."""
    total = folds.max() + 1

    def tabulate(models: Iterable[Model], points: Features) -> Shifts:
        table = np.empty((total, len(points)))
        for fold, model in enumerate(models):
            table[fold] = model.predict(read_for(model, points))
        low, high = check_predictions(table.min(axis=0)), check_predictions(table.max(axis=0))
        centre = (low + high) / 2
        table -= centre
        mean = centre + np.bincount(folds) @ table / len(folds)
        return Shifts(
            centre, lambda j, i: table.T[j].take(folds[i], 1), (high - low) / 2, 1.0, mean
        )

    if total * len(X_test) <= MOST_PREDICTIONS:
        whole = tabulate(map(refit, range(total)), X_test)
        return lambda: [whole]
    models = list(map(refit, range(total)))

    def runs() -> Iterator[Shifts]:
        for points in blocks(len(X_test), total, MOST_PREDICTIONS):
            yield tabulate(models, X_test[points])

    return runs


def _by_formula(
    fit: Hat,
    X_test: FloatArray,
    folds: IntArray | None,
    residuals: FloatArray,
    refit: Callable[[int], Model],
) -> Callable[[], Iterable[Shifts]]:
    """Leaving rows out is the same as replacing their responses by their held-out predictions.

    So the prediction at x falls by the sum of w_i(x) r_i over the fold, for held-out residuals r.
    A fold whose residuals the formulas cannot give accurately is refitted.
    """
    if folds is None:
        doubtful = _single_rows(fit, residuals)
    else:
        doubtful = _whole_folds(fit, folds, residuals)
    for fold in doubtful:
        refit(fold)
    moves = fit.basis * -residuals[:, None]
    if folds is not None:
        order, sizes = np.argsort(folds), np.bincount(folds)
        moves = np.add.reduceat(moves[order], sizes.cumsum() - sizes)[folds]
    centre, coordinates = fit.locate(X_test)
    mean = centre + coordinates @ (np.full(len(moves), 1 / len(moves)) @ moves)
    whole = Shifts(
        centre, lambda j, i: coordinates[j] @ moves[i].T, norms(coordinates), norms(moves), mean
    )
    return lambda: [whole]


def _single_rows(fit: Hat, residuals: FloatArray) -> Iterable[int]:
    """Fill in r_i = e_i / (1 - H_ii), and return the rows for which that fails."""
    numerator, slack = fit.residuals, 1 - norms(fit.basis) ** 2
    sound = slack > LEAST_SLACK
    if fit.pinned is not None:
        pinned, left, right = fit.pinned
        numerator = np.where(pinned, left @ (fit.response @ right), numerator)
        slack = np.where(pinned, np.einsum("ij,ij->i", left, right), slack)
        sound |= pinned
    np.divide(numerator, slack, out=residuals, where=sound)
    return np.flatnonzero(~sound)


def _whole_folds(fit: Hat, folds: IntArray, residuals: FloatArray) -> Iterator[int]:
    """Fill in r_S = (I - H_SS)^-1 e_S, and yield the folds S for which that fails."""
    saturated = fit.pinned if fit.pinned and fit.pinned.rows.all() else None
    if saturated:
        _, left, right = saturated
        scaled_residuals = left @ (fit.response @ right)
    order, start = np.argsort(folds), 0
    for fold, stop in enumerate(np.bincount(folds).cumsum().tolist()):
        rows, start = order[start:stop], stop
        basis, errors = fit.basis[rows], fit.residuals[rows]
        if saturated:
            block = left[rows] @ right[rows].T
            scale = block.diagonal().max()
            held_out = _solve(block / scale, scaled_residuals[rows] / scale)
        elif len(rows) <= basis.shape[1]:
            held_out = _solve(np.eye(len(rows)) - basis @ basis.T, errors)
        else:
            change = _solve(np.eye(basis.shape[1]) - basis.T @ basis, errors @ basis)
            held_out = None if change is None else errors + basis @ change
        if held_out is None:
            yield fold
        else:
            residuals[rows] = held_out


def _solve(matrix: FloatArray, vector: FloatArray) -> FloatArray | None:
    """The solution for a symmetric matrix of norm about 1, unless an eigenvalue is nearly 0."""
    if not len(vector):
        return vector
    factor, solution, failed = lapack.dposv(matrix, vector)
    return None if failed or lapack.dpocon(factor, 1.0)[0] <= LEAST_SLACK else solution
