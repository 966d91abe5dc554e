"""Conformal prediction for one data set of your own, as arrays or DataFrames."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import (
    FloatArray,
    IntArray,
    as_level,
    as_matrix,
    as_vector,
    require_same_columns,
    require_same_index,
)
from simstudy.numerics.features import FeaturesLike
from simstudy.parameters import ALPHA

from ..common.balance import Balance as Balance
from ..common.calibration import CalibratedSets, FittedSets, calibrate, calibrate_split
from ..common.defaults import LEARNER, QUANTILE_LEARNER
from ..common.groups import Grouping, find_strata
from ..common.inputs import SplitOptions, attach_index, check_data, choose_split, split_keywords
from ..common.ranks import upper_quantile, upper_rank, weighted_upper_quantile
from ..common.scores import (
    Absolute,
    Band,
    LocallyScaled,
    Quantiles,
    QuantileVariant,
    Score,
    ScoreName,
    named_score,
)
from ..common.scores import OneSided as OneSided
from ..common.splitting import draw_seed
from ..common.weights import Weights, as_weights, choose_weights
from ..learners.base import LearnerLike
from ..learners.fitting import as_learner
from .baselines import gaussian_sets, in_sample_sets
from .full import Solver, full_sets, p_value, prepare_refits, solver_keywords
from .jackknives import (
    FOLDS,
    JackknifeVariant,
    cv_plus_sets,
    jackknife_sets,
    random_folds,
    tie_tolerance,
)


def conformal_rank(m: int, *, alpha: float = ALPHA) -> int:
    """Compute the rank k = ceil((m + 1)(1 - alpha)) of the conformal quantile exactly.

    Parameters
    ----------
    m : int
        The number of calibration scores.
    alpha : float
        The chance of a miss, read as the decimal that it was written as.

    Returns
    -------
    int
        The rank. If it exceeds m, the quantile is infinite.

    Examples
    --------
    >>> conformal_rank(99, alpha=0.1)
    90
    """
    if not isinstance(m, int | np.integer) or m < 0:
        raise ValueError(f"m must be a whole number of scores, not {m!r}")
    return upper_rank(m, as_level(alpha))


def conformal_quantile(
    scores: ArrayLike,
    *,
    alpha: float = ALPHA,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
) -> float | FloatArray:
    """Compute the conformal quantile Q+, which a new score exceeds with chance at most alpha.

    That holds if the new score is exchangeable with the given ones.

    Parameters
    ----------
    scores : array_like
        The calibration scores. Q+ is the k-th smallest, where k is their `conformal_rank`.
    alpha : float
        The chance of a miss.
    weights, test_weights : array_like, optional
        One weight for each score and for each test point. For a test weight w, Q+ is the smallest
        score whose cumulative weight reaches (1 - alpha)(sum(weights) + w).

    Returns
    -------
    float or ndarray
        Q+, or one for each test weight. It is infinite where no score qualifies.

    References
    ----------
    Tibshirani, Barber, Candes and Ramdas (2019). Conformal prediction under covariate shift.
    NeurIPS 32.

    Examples
    --------
    >>> conformal_quantile([3, 1, 2, 4], alpha=0.4)
    3.0
    """
    require_same_index(scores=scores, weights=weights)
    values, alpha = as_vector(scores, "scores"), as_level(alpha)
    if weights is None and test_weights is None:
        return float(upper_quantile(values, alpha))
    if weights is None or test_weights is None:
        raise ValueError("give both weights and test_weights, or neither")
    own = as_weights(weights, "weights", len(values))
    return weighted_upper_quantile(values, own, as_weights(test_weights, "test_weights"), alpha)


@split_keywords
def split_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    groups: Grouping | ArrayLike | None = None,
    test_groups: ArrayLike | None = None,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """Give split conformal prediction intervals.

    A model mu is fitted to the training rows. The intervals are mu(x) +- Q+, where Q+ is the
    `conformal_quantile` of its absolute residuals on the other rows, which calibrate it.

    Parameters
    ----------
    X : array_like, DataFrame or sparse matrix
        The features of the labelled rows. A learner of yours receives them in this form, with
        their names, categories, text and missing values.
    y : array_like
        The outcome of each row. If X and y are pandas objects, their indexes must agree.
    X_test : array_like, DataFrame or sparse matrix
        The points to predict at, with the columns of X.
    alpha : float
        The chance of a miss.
    learner : Learner or estimator
        One of `simstudy.methods.learners`, or a scikit-learn regressor or pipeline, of which a copy
        is fitted. A `Pretrained` or frozen model is used as it is, and every row calibrates it.
    groups, test_groups : optional
        Calibrate groups of points apart, so that the guarantee holds within each. `groups` is a
        column of X (by name or by number from 1), ``{column: cut points}``, or a function from X to
        labels. Or give the label of each row as `groups` and of each test point as `test_groups`.
    rng : Generator or int, optional
        Seeds the split and the learner.
    train, calibration : array_like, optional
        Row numbers or masks. If only one is given, the other is the rest of the rows.
    train_share : float
        The share of the rows drawn for training, if neither is given.

    Returns
    -------
    CalibratedSets
        For each test point, the ends `lower` and `upper` and the point `prediction`. It also holds
        Q+ as `quantile`, and the `guarantee`. Like all `~simstudy.PredictionSets`, it has the
        methods ``lengths()`` and ``contains(y)``.

    Notes
    -----
    For exchangeable rows and test points, coverage is at least 1 - alpha. With m calibration rows
    and no ties it is at most 1 - alpha + 1 / (m + 1). If m < 1 / alpha - 1, the interval is the
    whole line. Within groups, m counts the calibration rows of each.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018). Distribution-free predictive inference
    for regression. JASA 113.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = split_conformal(x, y, [5, 8], alpha=0.1, rng=1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    return _split_sets(X, y, X_test, Absolute(learner), alpha, split, rng, groups, test_groups)


@split_keywords
def locally_weighted_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    scale_learner: LearnerLike | None = None,
    scale_floor: float | None = None,
    groups: Grouping | ArrayLike | None = None,
    test_groups: ArrayLike | None = None,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """Give split conformal intervals whose length follows the local spread of the outcome.

    They are mu(x) +- rho(x) Q+, where mu is the fitted mean and rho the fitted spread. Q+ is the
    `conformal_quantile` of the scores ``|y - mu| / rho`` of the calibration rows.

    Parameters
    ----------
    X, y, X_test, alpha, learner, groups, test_groups, rng, train, calibration, train_share
        As in `split_conformal`.
    scale_learner : Learner or estimator, optional
        Fits rho to the absolute training residuals. The default is `learner` or, if that is
        pretrained, boosted trees.
    scale_floor : float, optional
        The least value of rho, whose fit can be negative. The default is a tenth of the mean
        absolute training residual.

    Returns
    -------
    CalibratedSets
        As for `split_conformal`.

    Notes
    -----
    The guarantee is that of `split_conformal`, however well rho is fitted.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018). Distribution-free predictive inference
    for regression. JASA 113.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = locally_weighted_conformal(x, y, [5, 8], alpha=0.1, rng=1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    score = LocallyScaled(learner, scale_learner, scale_floor)
    return _split_sets(X, y, X_test, score, alpha, split, rng, groups, test_groups)


@split_keywords
def quantile_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    quantile_learner: LearnerLike = QUANTILE_LEARNER,
    variant: QuantileVariant = "plain",
    groups: Grouping | ArrayLike | None = None,
    test_groups: ArrayLike | None = None,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """Give the prediction intervals of conformalized quantile regression (CQR).

    They are [lo(x) - Q+, hi(x) + Q+], where lo and hi are the fitted quantiles at alpha / 2 and
    1 - alpha / 2, sorted where they cross. Q+ is the `conformal_quantile` of the scores
    max(lo - y, y - hi) of the calibration rows.

    Parameters
    ----------
    X, y, X_test, alpha, groups, test_groups, rng, train, calibration, train_share
        As in `split_conformal`.
    quantile_learner : Learner, estimator or ByLevel
        One of ours, a quantile regressor of scikit-learn, LightGBM, XGBoost or quantile-forest, any
        other in `ByLevel`, or `Pretrained` quantiles. Its level is set for you.
    variant : {"plain", "r", "m"}
        ``r`` scales the score and Q+ by hi - lo, and ``m`` by each side's distance from the median.

    Returns
    -------
    CalibratedSets
        As for `split_conformal`. The `prediction` is midway between lo and hi, or for variant ``m``
        the fitted median.

    Notes
    -----
    The guarantee is that of `split_conformal`. Q+ can be negative, and a set is then empty where
    lower > upper.

    References
    ----------
    Romano, Patterson and Candes (2019). Conformalized quantile regression. NeurIPS 32.

    Sesia and Candes (2020). A comparison of some conformal quantile regression methods. Stat 9.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = quantile_conformal(x, y, [5, 8], alpha=0.1, rng=1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    score = Quantiles(quantile_learner, variant)
    return _split_sets(X, y, X_test, score, alpha, split, rng, groups, test_groups)


def conformalize_quantiles(
    quantiles: ArrayLike,
    y: ArrayLike,
    test_quantiles: ArrayLike,
    *,
    alpha: float = ALPHA,
    sort: bool = True,
    rng: Generator | int | None = None,
) -> CalibratedSets:
    """Give the intervals of conformalized quantile regression, from quantiles that you predicted.

    Parameters
    ----------
    quantiles : array_like
        A lower and an upper quantile for each labelled row, from a model that has not seen `y`.
    y : array_like
        The outcomes of those rows.
    test_quantiles : array_like
        The same two columns for the test points.
    alpha : float
        The chance of a miss.
    sort : bool
        Whether to put each pair in order first. The guarantee holds either way.
    rng : Generator or int, optional
        It has no effect on the intervals. It randomises the conformal p-value in `pivot`.

    Returns
    -------
    CalibratedSets
        As for `quantile_conformal`, with the same guarantee.

    References
    ----------
    Romano, Patterson and Candes (2019). Conformalized quantile regression. NeurIPS 32.

    Examples
    --------
    >>> sets = conformalize_quantiles([[0, 2]] * 3, [1, 2, 3], [[5, 7]], alpha=0.25)
    >>> print(sets.lower.round(6), sets.upper.round(6))
    [4.] [8.]
    """
    require_same_index(quantiles=quantiles, y=y)
    require_same_columns(quantiles=quantiles, test_quantiles=test_quantiles)
    held_out = as_matrix(quantiles, "quantiles", columns=2)
    test = as_matrix(test_quantiles, "test_quantiles", columns=2)
    if sort:
        held_out, test = np.sort(held_out), np.sort(test)
    scores = Band(*held_out.T).scores(as_vector(y, "y", length=len(held_out)))
    sets = calibrate(
        scores,
        Band(test[:, 0], test[:, 1], prediction=test.mean(axis=1)),
        as_level(alpha),
        draw_seed(rng),
    )
    return attach_index(sets, test_quantiles)


@split_keywords
def weighted_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
    weight_learner: LearnerLike | None = None,
    score: ScoreName | Score = "absolute",
    learner: LearnerLike = LEARNER,
    quantile_learner: LearnerLike = QUANTILE_LEARNER,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """Give split conformal intervals for test points whose features have another distribution.

    Each test point gets its own weighted `conformal_quantile` of the calibration scores.

    Parameters
    ----------
    X, y, X_test, alpha, learner, rng, train, calibration, train_share
        As in `split_conformal`.
    weights, test_weights : array_like, optional
        The test density of x over its training density, up to one common factor, at each row of X
        and at each test point.
    weight_learner : Learner or estimator, optional
        The classifier that estimates the weights if none are given, by default `FlexibleLogistic`.
    score : {"absolute", "locally_weighted", "cqr", "cqr_r", "cqr_m"} or Score
        The conformity score.
    quantile_learner : Learner, estimator or ByLevel
        For the CQR scores, as in `quantile_conformal`.

    Returns
    -------
    CalibratedSets
        As for `split_conformal`, with one `quantile` for each test point. `extras` holds the
        effective sample size, and `balance` the covariate balance that estimated weights leave.

    Notes
    -----
    The law of y given x must be the same for test points. True weights give coverage of at least
    1 - alpha, and estimated ones give it approximately. The weights never enter the fit. A test
    point that carries more than alpha of the total weight gets the whole line.

    References
    ----------
    Tibshirani, Barber, Candes and Ramdas (2019). Conformal prediction under covariate shift.
    NeurIPS 32.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = weighted_conformal(x, y, [5, 8], weights=x, test_weights=[5, 8], rng=1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    given = {"weights": weights, "test_weights": test_weights}
    data = check_data(X, y, X_test, **given, **split._asdict())
    alpha, seed = as_level(alpha), draw_seed(rng)
    chosen = named_score(score, learner, quantile_learner) if isinstance(score, str) else score
    rows = choose_split(len(data.y), *split, seed, chosen.needs_rows)
    ratio = choose_weights(data, weights, test_weights, weight_learner, seed)
    sets = calibrate_split(data, chosen, rows, alpha, seed, weights=ratio)
    return attach_index(sets, X_test)


@solver_keywords
def full_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
    weight_learner: LearnerLike | None = None,
    rng: Generator | int | None = None,
    solver: Solver,
) -> FittedSets:
    """Give the full conformal set at each test point. It may have gaps or be unbounded.

    For a trial outcome y, refit on the n + 1 rows and take their absolute residuals R. Keep y if
    #{i <= n + 1: R_i >= R_(n+1)} / (n + 1) > alpha. With weights, rows count by their weight.

    Parameters
    ----------
    X, y, X_test, alpha, learner, rng
        As in `split_conformal`.
    weights, test_weights, weight_learner : optional
        For covariate shift, as in `weighted_conformal`. By default all rows count alike.
    closed_form : bool
        Whether to find the exact set for least squares, ridge and the LASSO, ours or
        scikit-learn's. Otherwise the set is searched for.
    grid, bisections : int
        The fits of the search at each test point, and the further fits at each end of its set.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `guarantee`, and as `prediction` the fit to the n rows.
        `pieces(point)` lists the intervals of a set with gaps.

    Notes
    -----
    For exchangeable rows coverage is at least 1 - alpha, and without ties at most
    1 - alpha + 1 / (n + 1). The search reports a set that reaches its edge as unbounded, but can
    miss a piece between two trials.

    References
    ----------
    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018). Distribution-free predictive inference
    for regression. JASA 113.

    Tibshirani, Barber, Candes and Ramdas (2019). Conformal prediction under covariate shift.
    NeurIPS 32.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = full_conformal(x, y, [5, 8], alpha=0.1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    data = check_data(X, y, X_test, weights=weights, test_weights=test_weights)
    seed = draw_seed(rng)
    for name, value, least in (("grid", solver.grid, 3), ("bisections", solver.bisections, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    checked = _choose_any_weights(data, weights, test_weights, weight_learner, seed)
    sets = full_sets(data, as_level(alpha), seed, learner, solver, checked, exchangeable=True)
    return attach_index(sets, X_test)


def full_conformal_p_values(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    y_test: ArrayLike,
    *,
    learner: LearnerLike = LEARNER,
    weights: ArrayLike | None = None,
    test_weights: ArrayLike | None = None,
    weight_learner: LearnerLike | None = None,
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> FloatArray:
    """Compute the full conformal p-value of an outcome at each test point.

    Parameters
    ----------
    X, y, X_test, learner, weights, test_weights, weight_learner, closed_form, rng
        As in `full_conformal`, whose set holds the outcomes with a p-value above alpha.
    y_test : array_like
        The outcome to test at each test point.

    Returns
    -------
    ndarray
        #{i <= n + 1: R_i >= R_(n+1)} / (n + 1), for the absolute residuals R of the refit.

    Notes
    -----
    For exchangeable rows, P(p <= t) <= t.

    References
    ----------
    Vovk, Gammerman and Shafer (2005). Algorithmic Learning in a Random World. Springer.

    Examples
    --------
    >>> full_conformal_p_values([1, 2, 3, 4], [1.1, 1.9, 3.1, 3.9], [2.5], [9])
    array([0.2])
    """
    data = check_data(X, y, X_test, y_test=y_test, weights=weights, test_weights=test_weights)
    outcomes, seed = as_vector(y_test, "y_test", length=len(data.features_test)), draw_seed(rng)
    checked = _choose_any_weights(data, weights, test_weights, weight_learner, seed)
    refits, tie = (
        prepare_refits(as_learner(learner), data, seed, closed_form),
        tie_tolerance(data.y),
    )
    return np.array([p_value(refits, j, value, checked, tie) for j, value in enumerate(outcomes)])


def jackknife_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    variant: JackknifeVariant = "plus",
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> FittedSets:
    """Give the prediction intervals of the jackknife+, or of its minmax or plain variant.

    Let m_i be the fit without row i, and ``R_i = |y_i - m_i(x_i)|``. Q+ is the k-th smallest of n
    values, as in `conformal_quantile`, and Q- is the k-th largest.

    Parameters
    ----------
    X, y, X_test, alpha, learner, rng
        As in `split_conformal`.
    variant : {"plus", "minmax", "plain"}
        - ``plus``: [Q-(m_i(x) - R_i), Q+(m_i(x) + R_i)] covers at least 1 - 2 alpha.
        - ``minmax``: [min m_i(x) - Q+(R), max m_i(x) + Q+(R)] covers at least 1 - alpha.
        - ``plain``: the fit to all rows plus or minus Q+(R), with no guarantee.
    closed_form : bool
        Whether to use the formulas for least squares and ridge, ours or scikit-learn's. They need
        one fit in all, where other learners need n.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `guarantee`, and as `prediction` the mean of the m_i(x),
        or for ``plain`` the fit to all rows.

    Notes
    -----
    The guarantees need exchangeable rows and a learner that ignores their order.

    References
    ----------
    Barber, Candes, Ramdas and Tibshirani (2021). Predictive inference with the jackknife+. Annals
    of Statistics 49.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = jackknife_interval(x, y, [5, 8], alpha=0.1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    data = check_data(X, y, X_test)
    sets = jackknife_sets(data, as_level(alpha), draw_seed(rng), learner, variant, closed_form)
    return attach_index(sets, X_test)


def cv_plus_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    folds: int | ArrayLike = FOLDS,
    closed_form: bool = True,
    rng: Generator | int | None = None,
) -> FittedSets:
    """Give CV+ prediction intervals, which calibrate on cross-validated residuals.

    They are the ``plus`` intervals of `jackknife_interval`, but the fit m_i leaves out the whole
    fold of row i.

    Parameters
    ----------
    X, y, X_test, alpha, learner, rng
        As in `split_conformal`.
    folds : int or array_like
        A number of random folds, or the label of each row's fold.
    closed_form : bool
        Whether to use the formulas for least squares and ridge, ours or scikit-learn's. They need
        one fit in all.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `guarantee`, and as `prediction` the mean of the m_i(x).

    Notes
    -----
    For exchangeable rows, and equal folds that were chosen without looking at them, coverage is at
    least 1 - 2 alpha - sqrt(2 / n).

    References
    ----------
    Barber, Candes, Ramdas and Tibshirani (2021). Predictive inference with the jackknife+. Annals
    of Statistics 49.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = cv_plus_interval(x, y, [5, 8], alpha=0.1, rng=1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    data, seed = check_data(X, y, X_test, folds=folds), draw_seed(rng)
    labels = _choose_folds(folds, len(data.y), seed)
    sets = cv_plus_sets(data, as_level(alpha), seed, learner, labels, closed_form)
    return attach_index(sets, X_test)


def in_sample_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    rng: Generator | int | None = None,
) -> FittedSets:
    """Give naive prediction intervals, from the residuals of the rows that the model was fitted to.

    They are the fit mu(x), plus or minus the `conformal_quantile` of its absolute residuals.

    Parameters
    ----------
    X, y, X_test, alpha, learner, rng
        As in `split_conformal`.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, and mu(x) as `prediction`.

    Notes
    -----
    It has no guarantee, and undercovers as far as the learner overfits.

    References
    ----------
    Barber, Candes, Ramdas and Tibshirani (2021). Predictive inference with the jackknife+. Annals
    of Statistics 49.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = in_sample_interval(x, y, [5, 8], alpha=0.1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    sets = in_sample_sets(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), learner)
    return attach_index(sets, X_test)


def gaussian_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    intercept: bool = True,
    rng: Generator | int | None = None,
) -> FittedSets:
    """Give the classical prediction intervals of least squares.

    They are mu(x) +- t s sqrt(1 + x'(X'X)^-1 x), where mu is the fit, s the residual standard
    deviation and t the quantile of Student's law.

    Parameters
    ----------
    X, y, X_test, alpha
        As in `split_conformal`.
    intercept : bool
        Whether the model has an intercept.
    rng : Generator or int, optional
        It has no effect on the intervals. It picks the test point at which `pivot` is evaluated.

    Returns
    -------
    FittedSets
        The ends `lower` and `upper`, the `guarantee`, and as `prediction` mu(x).

    Notes
    -----
    Coverage is 1 - alpha at every x if the mean is linear and the noise Gaussian with constant
    variance. The interval is the whole line if no degree of freedom is left for s, or if the mean
    at x is undetermined, as for a category that no labelled row has.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 400)
    >>> y = 2 * x + rng.normal(size=400)
    >>> sets = gaussian_interval(x, y, [5, 8], alpha=0.1)
    >>> sets.contains([10, 10]).tolist()
    [True, False]
    """
    sets = gaussian_sets(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), intercept)
    return attach_index(sets, X_test)


def _split_sets(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    score: Score,
    alpha: float,
    split: SplitOptions,
    rng: Generator | int | None,
    groups: Grouping | ArrayLike | None,
    test_groups: ArrayLike | None,
) -> CalibratedSets:
    data = check_data(X, y, X_test, groups=groups, test_groups=test_groups, **split._asdict())
    seed, strata = draw_seed(rng), find_strata(groups, data, test_groups)
    rows = choose_split(len(data.y), *split, seed, score.needs_rows)
    sets = calibrate_split(data, score, rows, as_level(alpha), seed, strata=strata)
    return attach_index(sets, X_test)


def _choose_folds(folds: int | ArrayLike, n: int, seed: int) -> IntArray:
    if isinstance(folds, int | np.integer):
        return random_folds(n, int(folds), seed)
    import pandas as pd

    labels = np.asarray(folds)
    if labels.shape != (n,) or pd.isna(labels).any():
        raise ValueError(f"folds must be a whole number, or a label for each of the {n} rows")
    numbers, names = pd.factorize(labels, sort=True)
    if len(names) < 2:
        raise ValueError(f"folds must hold at least 2 different labels, not only {names[0]}")
    return numbers


def _choose_any_weights(
    data: Prediction,
    weights: ArrayLike | None,
    test_weights: ArrayLike | None,
    weight_learner: LearnerLike | None,
    seed: int,
) -> Weights | None:
    if weights is None and test_weights is None and weight_learner is None:
        return None
    return choose_weights(data, weights, test_weights, weight_learner, seed)
