"""Counterfactual and effect intervals for one data set."""

from typing import get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Observational, Population, SeenOutcomes
from simstudy.errors import require_known
from simstudy.numerics.arrays import BoolArray, as_level, as_vector
from simstudy.parameters import ALPHA

from ..common.inputs import check_data, choose_split
from ..common.splitting import draw_seed
from ..common.weights import Probabilities, Weighting
from . import effects
from .counterfactuals import ARM, ArmOptions, Counterfactuals, model_arms, takes_arm_options


@takes_arm_options
def counterfactual_intervals(
    X: ArrayLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    arm: int = ARM,
    population: Population = "everyone",
    propensity: Probabilities | float | None = None,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> PredictionSets:
    """Intervals that hold Y(arm) with probability at least 1 - alpha for a unit of `population`.

    This is CQR within the arm, with weights in the propensity e that carry it to the population:

                  everyone       treated        controls
        arm 1     1 / e          1              (1 - e) / e
        arm 0     1 / (1 - e)    e / (1 - e)    1

    Assumes no unmeasured confounding, and overlap. `propensity` is the true e, a function of X or
    one number; without it e is estimated and coverage is approximate. Too few units in the arm
    give the whole line.

    Source: Lei and Candes (2021).
    """
    require_known("arm", arm, among=(0, 1))
    data = _check_units(X, treated, y, X_test, population)
    model = _build_model(data, propensity, options, rng)
    split = choose_split(len(data.X), train, calibration, options.train_share, model.seed)
    return model.predict_test_points(split, int(arm), as_level(alpha))


@takes_arm_options
def seen_effect_intervals(
    X: ArrayLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    treated_test: ArrayLike,
    y_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    propensity: Probabilities | float | None = None,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> PredictionSets:
    """Intervals for Y(1) - Y(0) of new units whose arm and outcome are seen.

    A treated unit gets y less the interval for Y(0) among the treated, and a control the interval
    for Y(1) among the controls, less y. Coverage is at least 1 - alpha within each arm, under the
    assumptions of `counterfactual_intervals`. The test units must not be rows of X.

    Source: Lei and Candes (2021).
    """
    data = _check_units(X, treated, y, X_test, "everyone")
    size = len(data.X_test)
    seen = SeenOutcomes(
        _as_arms(treated_test, "treated_test", size), as_vector(y_test, "y_test", length=size)
    )
    model = _build_model(data, propensity, options, rng)
    split = choose_split(len(data.X), train, calibration, options.train_share, model.seed)
    return effects.predict_seen(model, split, data.X_test, seen, as_level(alpha))


@takes_arm_options
def effect_intervals(
    X: ArrayLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    construction: effects.Construction = effects.CONSTRUCTION,
    population: Population = "everyone",
    propensity: Probabilities | float | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> PredictionSets:
    """Intervals for Y(1) - Y(0) of units of `population` with neither outcome seen.

    `naive` is [L1 - U0, U1 - L0] from counterfactual intervals at alpha / 2. The nested ones fit
    `seen_effect_intervals` to half the units, get an interval [l, u] for each of the rest, and
    regress l on x at quantile 0.4 and u at 0.6. `nested_inexact` stops there and guarantees
    nothing. `nested_exact` builds [l, u] at alpha / 2 and widens the fits lo and hi by Q+ at
    alpha / 2 of the held-out scores max(lo - l, u - hi).

    `naive` and `nested_exact` cover with probability at least 1 - alpha, however the two outcomes
    depend on each other, under the assumptions of `counterfactual_intervals`.

    Source: Lei and Candes (2021).
    """
    require_known("construction", construction, among=get_args(effects.Construction))
    data = _check_units(X, treated, y, X_test, population)
    model = _build_model(data, propensity, options, rng)
    share = as_level(options.train_share, "train_share")
    return effects.predict_unseen(
        construction, model, options.quantile_learner, share, as_level(alpha)
    )


def _check_units(
    X: ArrayLike, treated: ArrayLike, y: ArrayLike, X_test: ArrayLike, population: Population
) -> Observational:
    require_known("population", population, among=get_args(Population))
    rows = check_data(X, y, X_test)
    arms = _as_arms(treated, "treated", len(rows.X))
    return Observational(rows.X, arms, rows.y, rows.X_test, population)


def _build_model(
    data: Observational,
    propensity: Probabilities | float | None,
    options: ArmOptions,
    rng: Generator | int | None,
) -> Counterfactuals:
    if not (propensity is None or callable(propensity)):
        if np.ndim(propensity):
            raise ValueError("propensity must be a function of X or one number, not an array")
        constant = as_level(propensity, "propensity")
        propensity = lambda _: constant  # noqa: E731
    weighting: Weighting = "estimated" if propensity is None else "known"
    return model_arms(data, weighting, propensity, options, draw_seed(rng))


def _as_arms(values: ArrayLike, name: str, length: int) -> BoolArray:
    arms = as_vector(values, name, length=length)
    other = (arms != 0) & (arms != 1)
    if other.any():
        raise ValueError(f"{name}[{other.argmax()}] is {arms[other][0]}; it must be 0 or 1")
    return arms == 1
