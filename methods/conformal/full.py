"""Full conformal prediction, with or without weights."""

import functools
from typing import Annotated, NamedTuple, cast

import numpy as np
from annotated_types import Interval

from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import EPSILON, FloatArray
from simstudy.numerics.features import as_numbers, list_contents

from ..common.calibration import (
    FittedSets,
    calibrate_pretrained,
    pivot_point,
    smoothed_p_value,
    weighted_guarantee,
)
from ..common.options import spread_options
from ..common.ranks import has_ties, rank_guarantee, upper_rank
from ..common.weights import Weights
from ..learners.base import Learner, LearnerLike, fit_any, predict
from ..learners.fitting import as_learner
from ..learners.lasso import Lasso
from ..learners.linear import LinearModel
from .full_exact import LinearRefits, lasso_sets, linear_refits, linear_sets
from .full_search import Refits, search_sets
from .hat import fit_hat, is_linear
from .jackknives import tie_tolerance


class Solver(NamedTuple):
    """How sets are found: exactly where the learner allows it, else on a grid with bisections."""

    closed_form: bool = True
    grid: Annotated[int, Interval(ge=3, le=100_000)] = 41
    bisections: Annotated[int, Interval(ge=0, le=60)] = 10


solver_keywords = spread_options("solver", Solver())


def full_sets(
    data: Prediction,
    alpha: float,
    seed: int,
    learner: LearnerLike,
    solver: Solver,
    weights: Weights | None,
    exchangeable: bool = False,
) -> FittedSets:
    """Choose the algorithm, and state what it guarantees."""
    n, tie, given = len(data.y), tie_tolerance(data.y), as_learner(learner)
    if not given.needs_rows:
        return calibrate_pretrained(data, given, alpha, seed, weights, exchangeable)
    refits = prepare_refits(given, data, seed, solver.closed_form)
    rows, thresholds = _rule(data, alpha, weights)
    exact, sharp = True, False
    if isinstance(refits, LinearRefits):
        rank = None if weights else upper_rank(n, alpha)
        sets = linear_sets(refits, rows, thresholds, tie, rank)
        centre = refits.centre
        sharp = refits.gain.max() < np.inf and not has_ties(np.abs(refits.fit.residuals))
    elif solver.closed_form and type(lasso := refits.learner) is Lasso:
        model = cast(LinearModel, fit_any(lasso, data.features, data.y, seed, "all"))
        sets = lasso_sets(lasso, model, data, rows, thresholds, tie)
        sharp = not has_ties(np.abs(data.y - predict(model, data.features)))
        if (own := given.as_exact(n)) != lasso:
            # scikit-learn's penalty grows with the rows, and the refits have one more.
            model = cast(LinearModel, fit_any(own, data.features, data.y, seed, "all"))
        centre = predict(model, data.features_test)
    else:
        grid, bisections = solver.grid, solver.bisections
        sets, centre = search_sets(
            refits, rows if weights else None, thresholds, tie, grid, bisections
        )
        exact = False
    extras, balance = (None, None) if weights is None else weights.diagnose()
    if weights is None:
        guarantee = rank_guarantee(n, alpha, sharp and exchangeable)
    else:
        guarantee = weighted_guarantee(alpha, weights.exact)
    pivot = functools.partial(_pivot, refits, weights, tie, seed)
    return FittedSets(
        *sets,
        prediction=centre,
        pivot=None if guarantee.pivots == "none" else pivot,
        guarantee=guarantee if exact else guarantee._replace(exact=False),
        extras=extras,
        balance=balance,
    )


def prepare_refits(
    learner: Learner, data: Prediction, seed: int, closed_form: bool
) -> LinearRefits | Refits:
    """What gives the residuals of a fit with one more row."""
    if closed_form and list_contents(data.features):
        learner = learner.as_exact(len(data.y) + 1)
    if closed_form and is_linear(learner):
        X, X_test = as_numbers(data.features), as_numbers(data.features_test)
        return linear_refits(fit_hat(learner, X, data.y), X_test)
    return Refits(learner, data, seed)


def p_value(
    refits: LinearRefits | Refits,
    point: int,
    y: float,
    weights: Weights | None,
    tie: float,
    uniform: float = 1.0,
) -> float:
    """The share of rows that conform no better than (x, y); `uniform` is what a tie counts for."""
    others, own = refits.residuals(point, y)
    if isinstance(refits, LinearRefits):
        tie /= refits.gain[point]
    others[np.abs(others - own) <= tie] = own
    if weights is None:
        return smoothed_p_value(others, own, uniform)
    return smoothed_p_value(others, own, uniform, weights.rows, weights.test[point])


def _pivot(
    refits: LinearRefits | Refits, weights: Weights | None, tie: float, seed: int, y: FloatArray
) -> float:
    point, uniform = pivot_point(len(y), seed)
    return p_value(refits, point, y[point], weights, tie, uniform)


def _rule(data: Prediction, alpha: float, weights: Weights | None) -> tuple[FloatArray, FloatArray]:
    """The rows' weights, and how much of them each test point's outcome must beat to be out."""
    n, n_test = len(data.y), len(data.features_test)
    if weights is None:
        return np.ones(n), np.full(n_test, upper_rank(n, alpha) - 0.5)
    most = weights.rows.max()
    if not (weights.rows.min() >= 0 and most < np.inf and weights.test.min() >= 0):
        raise ValueError("weights must not be negative or NaN, nor those of labelled rows infinite")
    if most == 0:
        return np.zeros(n), np.full(n_test, np.inf)
    rows = weights.rows / most
    # A sum that misses the threshold by no more than its own rounding error reaches it.
    return rows, (1 - alpha - 4 * (n + 4) * EPSILON) * (rows.sum() + weights.test / most)
