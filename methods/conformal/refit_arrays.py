"""Full conformal prediction, the jackknife family and CV+, for one data set."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import FloatArray, IntArray, as_level, as_vector
from simstudy.parameters import ALPHA

from ..common.defaults import LEARNER
from ..common.inputs import check_data
from ..common.splitting import draw_seed
from ..common.weights import Weights, choose_weights
from ..learners.base import LearnerLike, as_learner
from .full import BISECTIONS, GRID, Solver, full_sets, p_value, refits_of
from .jackknives import FOLDS, Variant, cv_plus_sets, jackknife, random_folds, rounding


def full_conformal(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
    weight_learner: LearnerLike | None = None,
    closed_form: bool = True,
    grid: int = GRID,
    bisections: int = BISECTIONS,
    rng: Generator | int | None = None,
) -> PredictionSets:
    """The full conformal set at each test point. It may have gaps or be unbounded.

    For a trial outcome y, refit on the n + 1 rows and take their absolute residuals R. Keep y if
    #{i <= n + 1: R_i >= R_(n+1)} / (n + 1) > alpha. For exchangeable rows coverage is at least
    1 - alpha, and without ties at most 1 - alpha + 1 / (n + 1) (Lei et al., 2018).

    Under covariate shift give the likelihood ratio as `weights` and `test_weights`, or a classifier
    to estimate it as `weight_learner`. Rows then count by weight (Tibshirani et al., 2019).

    Sets are exact for `LeastSquares`, `Ridge` and `Lasso`. For other learners, or without
    `closed_form`, each test point costs `grid` fits and `bisections` more per end. That search
    reports a set that reaches its edge as unbounded, but can miss a piece between two trials.
    """
    data, seed = check_data(X, y, X_test), draw_seed(rng)
    for name, value, least in (("grid", grid, 3), ("bisections", bisections, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    checked = _weights(data, weights, test_weights, weight_learner, seed)
    solver = Solver(closed_form, grid, bisections)
    return full_sets(data, as_level(alpha), seed, learner, solver, checked, exchangeable=True)


def full_conformal_p_values(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    y_test: ArrayLike,
    *,
    learner: LearnerLike = LEARNER,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
    weight_learner: LearnerLike | None = None,
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> FloatArray:
    """#{i <= n + 1: R_i >= R_(n+1)} / (n + 1) at each outcome in `y_test`, with one refit at most.

    The set of `full_conformal` holds the outcomes whose p-value exceeds alpha. For exchangeable
    rows P(p <= t) <= t (Vovk, Gammerman and Shafer, 2005).
    """
    data, seed = check_data(X, y, X_test), draw_seed(rng)
    outcomes = as_vector(y_test, "y_test", length=len(data.X_test))
    checked = _weights(data, weights, test_weights, weight_learner, seed)
    refits, tie = refits_of(as_learner(learner), data, seed, closed_form), rounding(data.y)
    return np.array([p_value(refits, j, value, checked, tie) for j, value in enumerate(outcomes)])


def jackknife_interval(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    variant: Variant = "plus",
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> PredictionSets:
    """Intervals from the fits m_i without row i and their residuals R_i = |y_i - m_i(x_i)|.

    - `plus`: [Q-(m_i(x) - R_i), Q+(m_i(x) + R_i)] covers at least 1 - 2 alpha.
    - `minmax`: [min m_i(x) - Q+(R), max m_i(x) + Q+(R)] covers at least 1 - alpha.
    - `plain`: the fit to all rows plus or minus Q+(R), with no guarantee.

    The guarantees need exchangeable rows and a learner that ignores their order (Barber, Candes,
    Ramdas and Tibshirani, 2021). `LeastSquares` and `Ridge` are fitted once, and other learners, or
    any without `closed_form`, n times.
    """
    data = check_data(X, y, X_test)
    return jackknife(data, as_level(alpha), draw_seed(rng), learner, variant, closed_form)


def cv_plus_interval(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    folds: int | ArrayLike = FOLDS,
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> PredictionSets:
    """[Q-(m_i(x) - R_i), Q+(m_i(x) + R_i)], where m_i leaves out the fold of row i.

    `folds` is a number of random folds, or each row's label. For exchangeable rows and equal folds
    chosen without looking at them, coverage is at least 1 - 2 alpha - sqrt(2 / n) (Barber, Candes,
    Ramdas and Tibshirani, 2021). `LeastSquares` and `Ridge` are fitted once unless `closed_form` is
    off.
    """
    data, seed = check_data(X, y, X_test), draw_seed(rng)
    labels = _folds(folds, len(data.y), seed)
    return cv_plus_sets(data, as_level(alpha), seed, learner, labels, closed_form)


def _folds(folds: int | ArrayLike, n: int, seed: int) -> IntArray:
    if isinstance(folds, int | np.integer):
        return random_folds(n, int(folds), seed)
    labels = np.asarray(folds)
    if labels.shape != (n,) or (labels != labels).any():
        raise ValueError(f"folds must be a whole number, or a label for each of the {n} rows")
    names, numbers = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        raise ValueError(f"folds must hold at least 2 different labels, not only {names[0]}")
    return numbers


def _weights(
    data: Prediction,
    weights: ArrayLike | None,
    test_weights: ArrayLike | None,
    weight_learner: LearnerLike | None,
    seed: int,
) -> Weights | None:
    if weights is None and test_weights is None and weight_learner is None:
        return None
    return choose_weights(data, weights, test_weights, weight_learner, seed)
