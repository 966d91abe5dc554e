"""The registry's selective methods. An intercept is fitted if asked for, but is not scored."""

import functools
import math
from typing import Annotated, Literal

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
from .baselines import (
    SELECTION_SHARE,
    Simultaneous,
    Student,
    ignoring_selection,
    on_held_out_noise,
    on_held_out_rows,
    over_all_contrasts,
)
from .lasso_fit import Sigma, select
from .pairs_model import RESAMPLES, Covariance
from .penalty import LassoOptions
from .polyhedron import THRESHOLD, Sides, passing
from .procedures import Inference, Variant, condition, condition_chosen, condition_pairs

lasso_keywords = spread_options("lasso", LassoOptions())


@lasso_keywords
def conditional(
    data: Regression,
    alpha: float,
    shared_seed: int,
    variant: Variant = "polyhedral",
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
    *,
    lasso: LassoOptions,
) -> Intervals:
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    inference = condition(select(data.X, data.y, lasso, shared_seed), variant, sigma)
    return _answer(inference, alpha, lasso, _conditional_level(alpha, exact, lasso))


@lasso_keywords
def pairs(
    data: Regression,
    alpha: float,
    shared_seed: int,
    covariance: Covariance = "sandwich",
    resamples: Annotated[int, Interval(ge=2, le=MAX_SIZE)] = RESAMPLES,
    *,
    lasso: LassoOptions,
) -> Intervals:
    fit = select(data.X, data.y, lasso, shared_seed)
    inference = condition_pairs(fit, covariance, resamples, shared_seed)
    return _answer(inference, alpha, lasso, _conditional_level(alpha, False, lasso))


@lasso_keywords
def chosen_target(
    data: Regression,
    alpha: float,
    shared_seed: int,
    always: tuple[Count, ...] = (),
    link: Link | None = None,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
    *,
    lasso: LassoOptions,
) -> Intervals:
    """The model with the selected columns and those in `always`, under any link."""
    fit = select(data.X, data.y, lasso, shared_seed)
    if max(always, default=0) >= data.X.shape[1]:
        raise ValueError(f"always={list(always)} names a column beyond the {data.X.shape[1]} of X")
    columns = np.union1d(fit.active, np.array(always, np.intp) + lasso.intercept)
    link = link or lasso.link
    saturated = link == lasso.link == "identity"
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    inference = condition_chosen(fit, columns, link, saturated, sigma)
    guarantee = _conditional_level(alpha, exact and saturated, lasso)
    return _answer(inference, alpha, lasso, guarantee, link=link)


@lasso_keywords
def naive(
    data: Regression,
    alpha: float,
    shared_seed: int,
    *,
    lasso: LassoOptions,
) -> Intervals:
    fit = select(data.X, data.y, lasso, shared_seed)
    return _answer(Inference(fit, ignoring_selection(fit), fit.active), alpha, lasso, None)


@lasso_keywords
def splitting(
    data: Regression,
    alpha: float,
    shared_seed: int,
    held_out: Literal["rows", "noise"] = "rows",
    selection_share: Proportion = SELECTION_SHARE,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
    *,
    lasso: LassoOptions,
) -> Intervals:
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    arguments = data.X, data.y, lasso, sigma, selection_share, shared_seed
    if held_out == "noise":
        fit, law = on_held_out_noise(*arguments)
        return _answer(Inference(fit, law, fit.active), alpha, lasso, _level(alpha, exact))
    fit, law, rows = on_held_out_rows(*arguments)
    guarantee = _level(alpha, exact)
    if law.df < math.inf:
        # Residuals of a wrong model overstate sigma.
        guarantee = Guarantee(1 - alpha, exact=False, pivots="none")
    return _answer(Inference(fit, law, fit.active), alpha, lasso, guarantee, rows=rows)


@lasso_keywords
def scheffe(
    data: Regression,
    alpha: float,
    shared_seed: int,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
    *,
    lasso: LassoOptions,
) -> Intervals:
    fit = select(data.X, data.y, lasso, shared_seed)
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    guarantee = Guarantee(1 - alpha, exact=exact, measure="simultaneous_coverage", pivots="none")
    law = over_all_contrasts(fit, sigma)
    return _answer(Inference(fit, law, fit.active), alpha, lasso, guarantee)


def file_drawer(
    data: ZScores,
    alpha: float,
    threshold: NonNegative = THRESHOLD,
    sides: Sides = 1,
    adjust: bool = True,
) -> Intervals:
    _, truncated = passing(as_vector(data.z, "z"), threshold, sides)
    law = truncated if adjust else Student(truncated.estimate, truncated.sd, math.inf)
    guarantee = _level(alpha, True) if adjust else None
    return Intervals(*law.interval(alpha), law.estimate, law.sd, law.cdf, guarantee=guarantee)


def _noise(
    sigma: Sigma, lasso: LassoOptions, known_sigma: float | None, gaussian_noise: bool
) -> tuple[Sigma, bool]:
    """The sigma to use, and whether the noise is known to be Gaussian with just that sigma."""
    if lasso.family == "logistic" or known_sigma is None:
        return sigma, False
    if sigma is None:
        return known_sigma, gaussian_noise
    return sigma, gaussian_noise and sigma == known_sigma


@functools.lru_cache(maxsize=256)
def _level(alpha: float, exact: bool) -> Guarantee:
    """Each interval covers with probability 1 - alpha given its selection, so the pool does too."""
    return Guarantee(1 - alpha, 1 - alpha, exact)


def _conditional_level(alpha: float, exact: bool, lasso: LassoOptions) -> Guarantee | None:
    """Cross-validation looks at y, and the selection event does not account for that."""
    return None if lasso.penalty == "cv" else _level(alpha, exact)


def _answer(
    inference: Inference,
    alpha: float,
    lasso: LassoOptions,
    guarantee: Guarantee | None,
    link: Link | None = None,
    rows: IntArray | None = None,
) -> Intervals:
    law, columns = inference.law, inference.columns
    if lasso.intercept:
        slopes = (part[1:] if isinstance(part, np.ndarray) else part for part in law)
        law, columns = type(law)._make(slopes), columns[1:] - 1
    model = columns, link or lasso.link, lasso.intercept
    return Intervals(
        *law.interval(alpha),
        law.estimate,
        law.sd,
        None if isinstance(law, Simultaneous) else law.cdf,
        target=Target(inference.target, model if rows is None else (*model, rows)),
        guarantee=guarantee,
    )
