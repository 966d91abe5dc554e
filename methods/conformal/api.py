"""Conformal prediction for one data set of your own, as arrays or DataFrames."""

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
from simstudy.numerics.features import (
    FeaturesLike,
)
from simstudy.parameters import ALPHA

from ..common.calibration import CalibratedSets, FittedSets, calibrate, calibrate_split
from ..common.defaults import LEARNER, QUANTILE_LEARNER
from ..common.inputs import SplitOptions, check_data, choose_split, split_keywords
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
    """k = ceil((m + 1)(1 - alpha)) for m scores, exactly. Above m, the quantile is infinite."""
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
    """Q+, the k-th smallest score. A new exchangeable score exceeds it with chance at most alpha.

    With weights there is one quantile per test weight w: the smallest score whose cumulative weight
    reaches (1 - alpha)(sum(weights) + w). Either is +inf where no score qualifies.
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
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """mu(x) +- Q+ of the m absolute calibration residuals (Lei et al., 2018).

    For exchangeable rows and test points, coverage is at least 1 - alpha, and without ties at most
    1 - alpha + 1 / (m + 1). With m < 1 / alpha - 1 the interval is the whole line.

    `learner` is one of ours or any scikit-learn regressor. `train` and `calibration` are row
    numbers or masks, and one that is missing is the rest of the rows. With neither, a share
    `train_share` of the rows is drawn for training. `rng` seeds that draw and the learner.
    """
    return _split_sets(X, y, X_test, Absolute(learner), alpha, split, rng)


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
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """mu(x) +- rho(x) Q+ of the scores |y - mu| / rho (Lei et al., 2018).

    `scale_learner`, by default `learner`, fits rho to the absolute training residuals. A fit can be
    negative, so rho is at least `scale_floor`, by default a tenth of their mean. The guarantee and
    the other options are those of `split_conformal`.
    """
    score = LocallyScaled(learner, scale_learner, scale_floor)
    return _split_sets(X, y, X_test, score, alpha, split, rng)


@split_keywords
def quantile_conformal(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    quantile_learner: LearnerLike = QUANTILE_LEARNER,
    variant: QuantileVariant = "plain",
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedSets:
    """CQR: [lo - Q+, hi + Q+] with the scores max(lo - y, y - hi) (Romano et al., 2019).

    lo and hi are fitted quantiles at alpha / 2 and 1 - alpha / 2, sorted where they cross. Variant
    `r` scales the score and Q+ by hi - lo, and `m` by each side's distance from the median (Sesia
    and Candes, 2020). Q+ can be negative and a set empty: then lower > upper. The guarantee and the
    other options are those of `split_conformal`.
    """
    score = Quantiles(quantile_learner, variant)
    return _split_sets(X, y, X_test, score, alpha, split, rng)


def conformalize_quantiles(
    quantiles: ArrayLike,
    y: ArrayLike,
    test_quantiles: ArrayLike,
    *,
    alpha: float = ALPHA,
    sort: bool = True,
    rng: Generator | int | None = None,
) -> CalibratedSets:
    """CQR for (low, high) pairs from a model of your own that has not seen the outcomes `y`.

    `sort` orders each pair first; the guarantee holds either way. `rng` only smooths the pivot.
    """
    require_same_index(quantiles=quantiles, y=y)
    require_same_columns(quantiles=quantiles, test_quantiles=test_quantiles)
    held_out = as_matrix(quantiles, "quantiles", columns=2)
    test = as_matrix(test_quantiles, "test_quantiles", columns=2)
    if sort:
        held_out, test = np.sort(held_out), np.sort(test)
    scores = Band(*held_out.T).scores(as_vector(y, "y", length=len(held_out)))
    return calibrate(
        scores,
        Band(test[:, 0], test[:, 1], prediction=test.mean(axis=1)),
        as_level(alpha),
        draw_seed(rng),
    )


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
    """Split conformal under covariate shift, with the weighted Q+ (Tibshirani et al., 2019).

    The law of y given x must be the same for test points. `weights` (one per row of X) and
    `test_weights` are the test density of x over its training density, up to one common factor, and
    give coverage of at least 1 - alpha. A classifier as `weight_learner` estimates them instead,
    and coverage is then approximate. They never enter the fit. A test point that carries more than
    alpha of the total weight gets the whole line. `extras` holds the effective sample size.
    """
    given = {"weights": weights, "test_weights": test_weights}
    data = check_data(X, y, X_test, **given, **split._asdict())
    alpha, seed = as_level(alpha), draw_seed(rng)
    chosen = named_score(score, learner, quantile_learner) if isinstance(score, str) else score
    rows = choose_split(len(data.y), *split, seed, chosen.needs_rows)
    ratio = choose_weights(data, weights, test_weights, weight_learner, seed)
    return calibrate_split(data, chosen, rows, alpha, seed, weights=ratio)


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
    data = check_data(X, y, X_test, weights=weights, test_weights=test_weights)
    seed = draw_seed(rng)
    for name, value, least in (("grid", solver.grid, 3), ("bisections", solver.bisections, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    checked = _choose_any_weights(data, weights, test_weights, weight_learner, seed)
    return full_sets(data, as_level(alpha), seed, learner, solver, checked, exchangeable=True)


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
    """#{i <= n + 1: R_i >= R_(n+1)} / (n + 1) at each outcome in `y_test`, with one refit at most.

    The set of `full_conformal` holds the outcomes whose p-value exceeds alpha. For exchangeable
    rows P(p <= t) <= t (Vovk, Gammerman and Shafer, 2005).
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
    """Intervals from the fits m_i without row i and their residuals R_i = |y_i - m_i(x_i)|.

    - `plus`: [Q-(m_i(x) - R_i), Q+(m_i(x) + R_i)] covers at least 1 - 2 alpha.
    - `minmax`: [min m_i(x) - Q+(R), max m_i(x) + Q+(R)] covers at least 1 - alpha.
    - `plain`: the fit to all rows plus or minus Q+(R), with no guarantee.

    The guarantees need exchangeable rows and a learner that ignores their order (Barber, Candes,
    Ramdas and Tibshirani, 2021). `LeastSquares` and `Ridge` are fitted once, and other learners, or
    any without `closed_form`, n times.
    """
    data = check_data(X, y, X_test)
    return jackknife_sets(data, as_level(alpha), draw_seed(rng), learner, variant, closed_form)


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
    """[Q-(m_i(x) - R_i), Q+(m_i(x) + R_i)], where m_i leaves out the fold of row i.

    `folds` is a number of random folds, or each row's label. For exchangeable rows and equal folds
    chosen without looking at them, coverage is at least 1 - 2 alpha - sqrt(2 / n) (Barber, Candes,
    Ramdas and Tibshirani, 2021). `LeastSquares` and `Ridge` are fitted once unless `closed_form` is
    off.
    """
    data, seed = check_data(X, y, X_test, folds=folds), draw_seed(rng)
    labels = _choose_folds(folds, len(data.y), seed)
    return cv_plus_sets(data, as_level(alpha), seed, learner, labels, closed_form)


def in_sample_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    rng: Generator | int | None = None,
) -> FittedSets:
    """mu(x) +- Q+ of the residuals of the rows that mu was fitted to (Barber et al., 2021).

    It has no guarantee, and undercovers as far as the learner overfits.
    """
    return in_sample_sets(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), learner)


def gaussian_interval(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    intercept: bool = True,
    rng: Generator | int | None = None,
) -> FittedSets:
    """The least-squares prediction interval, mu(x) +- t s sqrt(1 + x'(X'X)^-1 x).

    Coverage is 1 - alpha at every x if the mean is linear and the noise Gaussian with constant
    variance. The interval is the whole line if no degree of freedom is left for s, or if collinear
    columns leave the mean at x undetermined. `rng` only picks the point of the pivot.
    """
    return gaussian_sets(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), intercept)


def _split_sets(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    score: Score,
    alpha: float,
    split: SplitOptions,
    rng: Generator | int | None,
) -> CalibratedSets:
    data, seed = check_data(X, y, X_test, **split._asdict()), draw_seed(rng)
    rows = choose_split(len(data.y), *split, seed, score.needs_rows)
    return calibrate_split(data, score, rows, as_level(alpha), seed)


def _choose_folds(folds: int | ArrayLike, n: int, seed: int) -> IntArray:
    if isinstance(folds, int | np.integer):
        return random_folds(n, int(folds), seed)
    labels = np.asarray(folds)
    if labels.shape != (n,) or (labels != labels).any():
        raise ValueError(f"folds must be a whole number, or a label for each of the {n} rows")
    names, numbers = np.unique(labels, return_inverse=True)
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
