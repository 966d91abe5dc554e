"""The registry's selective methods. An intercept is fitted if asked for, but is not scored."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Interval

from simstudy.answers.intervals import Intervals
from simstudy.contracts.data import Regression, ZScores
from simstudy.contracts.draw import Target
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import IntArray, as_vector
from simstudy.numerics.glm import Link
from simstudy.parameters import MAX_SIZE, Count, NonNegative, Proportion

from ..common.options import spread_options
from . import procedures
from .classical import HeldOutEstimator, Student
from .lasso_fit import LassoFit
from .logistic import LogisticEstimator
from .noise import Sigma
from .pairs_model import RESAMPLES, Covariance, PairsEstimator
from .penalty import LassoOptions
from .polyhedron import THRESHOLD, Sides, passing
from .procedures import (
    CARVING_SHARE,
    SPLITTING_SHARE,
    Event,
    Inference,
    ModelEvent,
    Problem,
    Variant,
)
from .simultaneous import BoundName, Hybrid, Simultaneous


class Knowledge(NamedTuple):
    """The study's `sigma`, and what its scenario lets methods know about the noise and the mean."""

    sigma: Sigma = None
    known_sigma: float | None = None
    known_gaussian_noise: bool | None = None
    known_linear_mean: bool = False
    known_signals: Sequence[int] = ()
    """The columns that matter. They serve only to count how many the selection finds."""

    def pose(self, data: Regression, lasso: LassoOptions, seed: int) -> Problem:
        # Under heavy tails the LASSO selects most in samples whose spread exceeds the true sigma.
        is_trusted = self.known_gaussian_noise is None or self.known_gaussian_noise
        use_known = self.sigma is None and lasso.family == "gaussian" and is_trusted
        return Problem(data.X, data.y, lasso, self.known_sigma if use_known else self.sigma, seed)

    def is_exact_for(self, inference: Inference) -> bool:
        """Whether the inference's law is exact: sigma is the true one, or its estimate is a chi."""
        noise = inference.noise
        if (
            noise is None
            or inference.fit.logistic
            or not (noise.exact and self.known_gaussian_noise)
        ):
            return False
        return noise.sigma == self.known_sigma if noise.df == math.inf else self.known_linear_mean


lasso_keywords = spread_options("lasso", LassoOptions())
lasso_and_known_keywords = spread_options("lasso", LassoOptions(), known=Knowledge())


@lasso_and_known_keywords
def conditional(
    data: Regression,
    alpha: float,
    shared_seed: int,
    variant: Variant = "polyhedral",
    estimator: LogisticEstimator = "firth",
    *,
    lasso: LassoOptions,
    known: Knowledge,
) -> Intervals:
    inference = procedures.condition(known.pose(data, lasso, shared_seed), variant, estimator)
    # Beside a limit with nothing beyond it, an interval is so long that lengths have no mean.
    mean_length = variant == "full_model"
    if lasso.family == "logistic" and estimator == "firth" and not variant.startswith("polyhedral"):
        # Firth's estimate is shrunk, so it overcovers nulls that may have either sign.
        guarantee = _at_least(alpha, mean_length)
    else:
        guarantee = _level_of(inference, alpha, known, mean_length)
    return _answer(inference, alpha, known.known_signals, guarantee)


@lasso_keywords
def pairs(
    data: Regression,
    alpha: float,
    shared_seed: int,
    covariance: Covariance = "sandwich",
    resamples: Annotated[int, Interval(ge=2, le=MAX_SIZE)] = RESAMPLES,
    estimator: PairsEstimator = "mle",
    small_sample: bool = True,
    known_signals: Sequence[int] = (),
    *,
    lasso: LassoOptions,
) -> Intervals:
    problem = Problem(data.X, data.y, lasso, None, shared_seed)
    inference = procedures.condition_pairs(problem, covariance, resamples, estimator, small_sample)
    return _answer(inference, alpha, known_signals, _level(alpha, exact=False, mean_length=False))


@lasso_and_known_keywords
def chosen_target(
    data: Regression,
    alpha: float,
    shared_seed: int,
    always: tuple[Count, ...] = (),
    link: Link | None = None,
    small_sample: bool = True,
    *,
    lasso: LassoOptions,
    known: Knowledge,
) -> Intervals:
    """The model with the selected columns and those in `always`, under any link."""
    if max(always, default=0) >= data.X.shape[1]:
        raise ValueError(f"always={list(always)} names a column beyond the {data.X.shape[1]} of X")

    def choose(fit: LassoFit) -> IntArray:
        return np.union1d(fit.active, np.array(always, np.intp) + lasso.intercept)

    link, problem = link or lasso.link, known.pose(data, lasso, shared_seed)
    saturated = link == lasso.link == "identity"
    inference = procedures.condition_chosen(problem, choose, link, saturated, small_sample)
    return _answer(
        inference,
        alpha,
        known.known_signals,
        _level_of(inference, alpha, known, mean_length=False),
        link,
    )


@lasso_and_known_keywords
def carving(
    data: Regression,
    alpha: float,
    shared_seed: int,
    given: Event = "signs",
    selection_share: Proportion = CARVING_SHARE,
    *,
    lasso: LassoOptions,
    known: Knowledge,
) -> Intervals:
    inference = procedures.carve(known.pose(data, lasso, shared_seed), given, selection_share)
    return _answer(inference, alpha, known.known_signals, _level_of(inference, alpha, known))


@lasso_and_known_keywords
def hybrid(
    data: Regression,
    alpha: float,
    shared_seed: int,
    given: ModelEvent = "signs",
    bound: BoundName = "auto",
    *,
    lasso: LassoOptions,
    known: Knowledge,
) -> Intervals:
    inference = procedures.hybridise(known.pose(data, lasso, shared_seed), given, bound, alpha)
    guarantee = Guarantee(0.0, alpha, known.is_exact_for(inference), "fcr", pivots="none")
    return _answer(inference, alpha, known.known_signals, guarantee)


@lasso_keywords
def naive(
    data: Regression,
    alpha: float,
    shared_seed: int,
    known_signals: Sequence[int] = (),
    *,
    lasso: LassoOptions,
) -> Intervals:
    problem = Problem(data.X, data.y, lasso, None, shared_seed)
    return _answer(procedures.ignore_selection(problem), alpha, known_signals, None)


@lasso_and_known_keywords
def splitting(
    data: Regression,
    alpha: float,
    shared_seed: int,
    held_out: Literal["rows", "noise"] = "rows",
    selection_share: Proportion = SPLITTING_SHARE,
    estimator: HeldOutEstimator = "firth",
    *,
    lasso: LassoOptions,
    known: Knowledge,
) -> Intervals:
    problem = known.pose(data, lasso, shared_seed)
    if held_out == "rows":
        inference = procedures.split_rows(problem, selection_share, estimator)
    else:
        inference = procedures.split_noise(problem, selection_share)
    # Firth's estimate is shrunk, so it overcovers.
    is_shrunk = lasso.family == "logistic" and estimator == "firth"
    guarantee = _at_least(alpha, True) if is_shrunk else _level_of(inference, alpha, known)
    return _answer(inference, alpha, known.known_signals, guarantee)


@lasso_and_known_keywords
def scheffe(
    data: Regression, alpha: float, shared_seed: int, *, lasso: LassoOptions, known: Knowledge
) -> Intervals:
    inference = procedures.bound_all_models(known.pose(data, lasso, shared_seed), "scheffe")
    return _answer(
        inference,
        alpha,
        known.known_signals,
        _simultaneous_level(alpha, known.is_exact_for(inference)),
    )


@lasso_and_known_keywords
def posi(
    data: Regression, alpha: float, shared_seed: int, *, lasso: LassoOptions, known: Knowledge
) -> Intervals:
    inference = procedures.bound_all_models(known.pose(data, lasso, shared_seed), "posi")
    return _answer(
        inference,
        alpha,
        known.known_signals,
        _simultaneous_level(alpha, known.is_exact_for(inference)),
    )


def file_drawer(
    data: ZScores,
    alpha: float,
    threshold: NonNegative = THRESHOLD,
    sides: Sides = 1,
    adjust: bool = True,
) -> Intervals:
    _, truncated = passing(as_vector(data.z, "z"), threshold, sides)
    law = truncated if adjust else Student(truncated.estimate, truncated.sd, math.inf)
    guarantee = _level(alpha, exact=True, mean_length=sides == 2) if adjust else None
    return Intervals(*law.interval(alpha), law.estimate, law.sd, law.cdf, guarantee=guarantee)


def _level_of(
    inference: Inference, alpha: float, known: Knowledge, mean_length: bool = True
) -> Guarantee:
    noise = inference.noise
    if noise is not None and not noise.exact and noise.df < math.inf:
        # Where the law of sigma's estimate is not known, it errs on the safe side.
        return _at_least(alpha, mean_length)
    return _level(alpha, known.is_exact_for(inference), mean_length)


@functools.lru_cache(maxsize=256)
def _level(alpha: float, exact: bool, mean_length: bool) -> Guarantee:
    """Each interval covers with probability 1 - alpha given its selection, so the pool does too."""
    return Guarantee(1 - alpha, 1 - alpha, exact, mean_length=mean_length)


def _at_least(alpha: float, mean_length: bool) -> Guarantee:
    return Guarantee(1 - alpha, exact=False, pivots="none", mean_length=mean_length)


def _simultaneous_level(alpha: float, exact: bool) -> Guarantee:
    return Guarantee(1 - alpha, exact=exact, measure="simultaneous_coverage", pivots="none")


def _answer(
    inference: Inference,
    alpha: float,
    signals: Sequence[int],
    guarantee: Guarantee | None,
    link: Link | None = None,
) -> Intervals:
    lasso, rows = inference.fit.lasso, inference.rows
    inference = inference.without_intercept()
    law, columns = inference.law, inference.columns - 1 if lasso.intercept else inference.columns
    model = columns, link or lasso.link, lasso.intercept
    return Intervals(
        *law.interval(alpha),
        law.estimate,
        law.sd,
        None if isinstance(law, Simultaneous | Hybrid) else law.cdf,
        target=Target(inference.target, model if rows is None else (*model, rows)),
        guarantee=guarantee,
        extras={"signals_found": len(set(signals).intersection(columns.tolist()))}
        if len(signals)
        else None,
    )
