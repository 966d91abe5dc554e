"""Full conformal prediction, with or without weights."""

from collections.abc import Callable
from typing import Annotated, NamedTuple, cast

import numpy as np
from annotated_types import Interval

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import EPSILON, FloatArray

from ..common.calibration import pivot_point, smoothed_p_value, weighted_guarantee
from ..common.options import spread_options
from ..common.ranks import effective_sample_size, has_ties, rank_guarantee, upper_rank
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
) -> PredictionSets:
    """Choose the algorithm, and state what it guarantees."""
    learner, n, tie = as_learner(learner), len(data.y), tie_tolerance(data.y)
    refits = prepare_refits(learner, data, seed, solver.closed_form)
    rows, thresholds = _rule(data, alpha, weights)
    exact, sharp = True, False
    if isinstance(refits, LinearRefits):
        rank = None if weights else upper_rank(n, alpha)
        sets = linear_sets(refits, rows, thresholds, tie, rank)
        sharp = refits.gain.max() < np.inf and not has_ties(np.abs(refits.fit.residuals))
    elif solver.closed_form and type(learner) is Lasso:
        model = cast(LinearModel, fit_any(learner, data.X, data.y, seed, "all"))
        sets = lasso_sets(learner, model, data, rows, thresholds, tie)
        sharp = not has_ties(np.abs(data.y - predict(model, data.X)))
    else:
        grid, bisections = solver.grid, solver.bisections
        sets = search_sets(refits, rows if weights else None, thresholds, tie, grid, bisections)
        exact = False
    if weights is None:
        guarantee, extras = rank_guarantee(n, alpha, sharp and exchangeable), None
    else:
        guarantee = weighted_guarantee(alpha, weights.exact)
        extras = {"effective_sample_size": effective_sample_size(weights.rows)}
    return PredictionSets(
        *sets,
        pivot=None if guarantee.pivots == "none" else _pivot(refits, weights, tie, seed),
        guarantee=guarantee if exact else guarantee._replace(exact=False),
        extras=extras,
    )


def prepare_refits(
    learner: Learner, data: Prediction, seed: int, closed_form: bool
) -> LinearRefits | Refits:
    """What gives the residuals of a fit with one more row."""
    if closed_form and is_linear(learner):
        return linear_refits(fit_hat(learner, data.X, data.y), data.X_test)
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
    refits: LinearRefits | Refits, weights: Weights | None, tie: float, seed: int
) -> Callable[[FloatArray], float]:
    def pivot(y: FloatArray) -> float:
        point, uniform = pivot_point(len(y), seed)
        return p_value(refits, point, y[point], weights, tie, uniform)

    return pivot


def _rule(data: Prediction, alpha: float, weights: Weights | None) -> tuple[FloatArray, FloatArray]:
    """The rows' weights, and how much of them each test point's outcome must beat to be out."""
    n, n_test = len(data.y), len(data.X_test)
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
