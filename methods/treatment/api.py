"""Counterfactual and effect intervals for one data set."""

from typing import cast, get_args

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.contracts.data import Observational, Population, SeenOutcomes
from simstudy.errors import require_known
from simstudy.numerics.arrays import BoolArray, FloatArray, as_level, as_vector, require_same_index
from simstudy.numerics.features import FeaturesLike
from simstudy.parameters import ALPHA

from ..common.calibration import FittedSets
from ..common.inputs import attach_index, check_data, choose_split
from ..common.splitting import draw_seed
from ..common.weights import Probabilities, Weighting
from . import effects
from .counterfactuals import (
    ARM,
    MISSING_OUTCOMES,
    ArmOptions,
    Counterfactuals,
    model_arms,
    takes_arm_options,
)


@takes_arm_options
def counterfactual_intervals(
    X: FeaturesLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    arm: int = ARM,
    population: Population = "everyone",
    propensity: Probabilities | float | None = None,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> FittedSets:
    """Give prediction intervals for a potential outcome, Y(1) or Y(0), of new units.

    This is conformalized quantile regression on the units that had that treatment. To resemble the
    `population`, they get these weights, in which e is the propensity::

                  everyone       treated        controls
        arm 1     1 / e          1              (1 - e) / e
        arm 0     1 / (1 - e)    e / (1 - e)    1

    Parameters
    ----------
    X, X_test : array_like, DataFrame or sparse matrix
        The features of the observed units and of the test points.
    treated : array_like
        1 or True for a treated unit, and 0 or False for a control.
    y : array_like
        Each unit's observed outcome.
    alpha : float
        The chance of a miss.
    arm : {0, 1}
        The potential outcome to predict.
    population : {"everyone", "treated", "controls"}
        Where the test points come from.
    propensity : callable or float, optional
        The true e, as a function of X or one number.
    quantile_learner, control_learner : quantile regressor
        The model of the outcomes, and another for Y(0) if the two are to differ.
    propensity_learner : classifier
        Estimates e on the training rows if `propensity` is not given.
    rng : Generator or int, optional
        Seeds the split and the learners.
    train, calibration : array_like, optional
        Row numbers or masks. One that is missing is the rest of the rows.
    train_share : float
        The share of rows drawn for training if neither is given. When nothing remains to be
        fitted, every row calibrates.

    Returns
    -------
    CalibratedSets
        The ends `lower` and `upper`, the `prediction`, and the `balance` that estimated weights
        leave. Too few units with that treatment give the whole line.

    Notes
    -----
    Units must be independent, with no unmeasured confounding and with overlap. The guarantee is
    exact with the true propensity, and approximate with an estimated one.

    References
    ----------
    Lei and Candes (2021), Conformal inference of counterfactuals and individual treatment effects.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, treated = rng.random((2000, 1)), rng.random(2000) < 0.5
    >>> y = 10 * treated + rng.uniform(-1, 1, 2000)
    >>> sets = counterfactual_intervals(X, treated, y, [[0.5]], propensity=0.5, rng=0)
    >>> print(sets.lower.round(), sets.upper.round())
    [9.] [11.]
    """
    require_known("arm", arm, among=(0, 1))
    data = _check_units(X, treated, y, X_test, population, train=train, calibration=calibration)
    model = _build_model(data, propensity, options, rng)
    needs_rows = model.needs_rows((int(arm), population))
    split = choose_split(
        len(data.y), train, calibration, options.train_share, model.seed, needs_rows
    )
    sets = model.predict_test_points(split, int(arm), as_level(alpha))
    return attach_index(sets, X_test)


@takes_arm_options
def seen_effect_intervals(
    X: FeaturesLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    treated_test: ArrayLike,
    y_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    propensity: Probabilities | float | None = None,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> FittedSets:
    """Give intervals for the effect Y(1) - Y(0) of new units whose treatment and outcome are seen.

    A treated unit gets y less the interval for Y(0) among the treated, and a control the interval
    for Y(1) among the controls, less y.

    Parameters
    ----------
    X, treated, y, X_test, alpha, propensity, rng, train, calibration, train_share
        As for `counterfactual_intervals`. The test units must not be rows of X.
    treated_test, y_test : array_like
        The treatment and the outcome of each test unit.
    quantile_learner, control_learner, propensity_learner
        As for `counterfactual_intervals`.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `prediction`, and the worse `balance` of the two groups.

    Notes
    -----
    Coverage is at least 1 - alpha within each treatment group, under the assumptions of
    `counterfactual_intervals`.

    References
    ----------
    Lei and Candes (2021), Conformal inference of counterfactuals and individual treatment effects.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, treated = rng.random((2000, 1)), rng.random(2000) < 0.5
    >>> y = 10 * treated + rng.uniform(-1, 1, 2000)
    >>> sets = seen_effect_intervals(X, treated, y, [[0.5]], [1], [12], propensity=0.5, rng=0)
    >>> print(sets.lower.round(), sets.upper.round())
    [11.] [13.]
    """
    data = _check_units(X, treated, y, X_test, "everyone", train=train, calibration=calibration)
    require_same_index(X_test=X_test, treated_test=treated_test, y_test=y_test)
    size = len(data.features_test)
    seen = SeenOutcomes(
        _as_arms(treated_test, "treated_test", size), as_vector(y_test, "y_test", length=size)
    )
    model = _build_model(data, propensity, options, rng)
    needs_rows = model.needs_rows(*MISSING_OUTCOMES)
    split = choose_split(
        len(data.y), train, calibration, options.train_share, model.seed, needs_rows
    )
    sets = effects.predict_seen(model, split, data.features_test, seen, as_level(alpha))
    return attach_index(sets, X_test)


@takes_arm_options
def effect_intervals(
    X: FeaturesLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    construction: effects.Construction = effects.CONSTRUCTION,
    population: Population = "everyone",
    propensity: Probabilities | float | None = None,
    rng: Generator | int | None = None,
    options: ArmOptions,
) -> FittedSets:
    """Give intervals for the effect Y(1) - Y(0) of new units of which only the features are seen.

    `naive` is [L1 - U0, U1 - L0] from counterfactual intervals at alpha / 2. The nested ones fit
    `seen_effect_intervals` to half the units, get an interval [l, u] for each of the rest, and
    regress l on x at quantile 0.4 and u at 0.6. `nested_inexact` stops there and guarantees
    nothing. `nested_exact` builds [l, u] at alpha / 2 and widens the fits lo and hi by the
    conformal quantile at alpha / 2 of the held-out scores max(lo - l, u - hi).

    Parameters
    ----------
    X, treated, y, X_test, alpha, population, propensity, rng, train_share
        As for `counterfactual_intervals`.
    construction : {"nested_exact", "nested_inexact", "naive"}
        How the intervals are built.
    quantile_learner, control_learner, propensity_learner
        As for `counterfactual_intervals`. `quantile_learner` also fits lo and hi, unless it is
        pretrained; boosted trees then do.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `prediction`, and the worse `balance` of the two groups.

    Notes
    -----
    `naive` and `nested_exact` cover with probability at least 1 - alpha, however the two outcomes
    depend on each other, under the assumptions of `counterfactual_intervals`.

    References
    ----------
    Lei and Candes (2021), Conformal inference of counterfactuals and individual treatment effects.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, treated = rng.random((2000, 1)), rng.random(2000) < 0.5
    >>> y = 10 * treated + rng.uniform(-1, 1, 2000)
    >>> sets = effect_intervals(X, treated, y, [[0.5]], construction="naive", rng=0)
    >>> print(sets.lower.round(), sets.upper.round())
    [8.] [12.]
    """
    require_known("construction", construction, among=get_args(effects.Construction))
    data = _check_units(X, treated, y, X_test, population)
    model = _build_model(data, propensity, options, rng)
    share = as_level(options.train_share, "train_share")
    sets = effects.predict_unseen(construction, model, share, as_level(alpha))
    return attach_index(sets, X_test)


def _check_units(
    X: FeaturesLike,
    treated: ArrayLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    population: Population,
    **by_row: object,
) -> Observational:
    require_known("population", population, among=get_args(Population))
    rows = check_data(X, y, X_test, treated=treated, **by_row)
    units, points = (cast(FloatArray, table) for table in (rows.features, rows.features_test))
    return Observational(
        units, _as_arms(treated, "treated", len(units)), rows.y, points, population
    )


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
    return model_arms(data, weighting, propensity, options, draw_seed(rng), as_given=True)


def _as_arms(values: ArrayLike, name: str, length: int) -> BoolArray:
    arms = as_vector(values, name, length=length)
    other = (arms != 0) & (arms != 1)
    if other.any():
        raise ValueError(f"{name}[{other.argmax()}] is {arms[other][0]}; it must be 0 or 1")
    return arms == 1
