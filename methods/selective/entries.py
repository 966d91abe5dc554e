"""The registry's selective methods. An intercept is fitted if asked for, but is not scored."""

import functools
import math
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval

from simstudy.answers.intervals import Intervals
from simstudy.contracts.data import Regression, ZScores
from simstudy.contracts.draw import Target
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import IntArray, as_vector
from simstudy.numerics.glm import Link
from simstudy.parameters import MAX_SIZE, Count, NonNegative, Proportion

from .baselines import (
    SELECTION_SHARE,
    Simultaneous,
    Student,
    ignoring_selection,
    on_held_out_noise,
    on_held_out_rows,
    over_all_contrasts,
)
from .full_targets import full_given_selected, full_given_signs
from .marginal_signs import partial_given_active
from .pairs_model import (
    RESAMPLES,
    Covariance,
    chosen_by_sandwich,
    chosen_by_sigma,
    refit_by_bootstrap,
    refit_by_sandwich,
)
from .penalty import DEFAULT, Family, Lasso, Penalty, Scale
from .reporting import Law, require_binary
from .selection import Sigma, noise_level, select
from .signs import partial_given_signs
from .small_problems import polyhedral_if_small
from .thresholding import THRESHOLD, Sides, passing

Weights = list[NonNegative] | None

# Each variant's reference law, and the part of the truth that it is about.
VARIANTS = {
    "polyhedral": (partial_given_signs, "projection"),
    "sign_marginalised": (partial_given_active, "projection"),
    "polyhedral_full_target": (full_given_signs, "full_model"),
    "full_model": (full_given_selected, "full_model"),
}
Variant = Literal["polyhedral", "sign_marginalised", "polyhedral_full_target", "full_model"]


def conditional(
    data: Regression,
    alpha: float,
    shared_seed: int,
    variant: Variant = "polyhedral",
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
) -> Intervals:
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    reference_law, target = VARIANTS[variant]
    guarantee = _conditional_level(alpha, exact, lasso)
    if variant == "polyhedral" and (
        small := polyhedral_if_small(data.X, data.y, lasso, sigma, alpha)
    ):
        active, law, lower, upper = small
        aim = Target(target, (active, _link(lasso), False))
        return Intervals(
            lower, upper, law.estimate, law.sd, law.cdf, target=aim, guarantee=guarantee
        )
    fit = select(data.X, data.y, lasso, shared_seed)
    law = reference_law(fit, noise_level(fit, sigma)[0])
    return _answer(law, alpha, target, fit.active, lasso, guarantee)


def pairs(
    data: Regression,
    alpha: float,
    shared_seed: int,
    covariance: Covariance = "sandwich",
    resamples: Annotated[int, Interval(ge=2, le=MAX_SIZE)] = RESAMPLES,
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
) -> Intervals:
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    fit = select(data.X, data.y, lasso, shared_seed)
    bootstrap = covariance == "bootstrap"
    law = refit_by_bootstrap(fit, resamples, shared_seed) if bootstrap else refit_by_sandwich(fit)
    guarantee = _conditional_level(alpha, False, lasso)
    return _answer(law, alpha, "population", fit.active, lasso, guarantee)


def chosen_target(
    data: Regression,
    alpha: float,
    shared_seed: int,
    always: tuple[Count, ...] = (),
    link: Link | None = None,
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
) -> Intervals:
    """The model with the selected columns and those in `always`, under any link."""
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    fit = select(data.X, data.y, lasso, shared_seed)
    if max(always, default=0) >= data.X.shape[1]:
        raise ValueError(f"always={list(always)} names a column beyond the {data.X.shape[1]} of X")
    columns = np.union1d(fit.active, np.array(always, np.intp) + intercept)
    link = link or _link(lasso)
    if link == "identity" and not fit.logistic:
        sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
        law, target = chosen_by_sigma(fit, columns, noise_level(fit, sigma)[0]), "projection"
    else:
        require_binary(fit.y)
        law, target, exact = chosen_by_sandwich(fit, columns, link), "population", False
    guarantee = _conditional_level(alpha, exact, lasso)
    return _answer(law, alpha, target, columns, lasso, guarantee, link=link)


def naive(
    data: Regression,
    alpha: float,
    shared_seed: int,
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
) -> Intervals:
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    fit = select(data.X, data.y, lasso, shared_seed)
    return _answer(ignoring_selection(fit), alpha, "projection", fit.active, lasso, None)


def splitting(
    data: Regression,
    alpha: float,
    shared_seed: int,
    held_out: Literal["rows", "noise"] = "rows",
    selection_share: Proportion = SELECTION_SHARE,
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
) -> Intervals:
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    arguments = data.X, data.y, lasso, sigma, selection_share, shared_seed
    if held_out == "noise":
        fit, law = on_held_out_noise(*arguments)
        return _answer(law, alpha, "projection", fit.active, lasso, _level(alpha, exact))
    fit, law, rows = on_held_out_rows(*arguments)
    guarantee = _level(alpha, exact)
    if law.df < math.inf:
        # Residuals of a wrong model overstate sigma.
        guarantee = Guarantee(1 - alpha, exact=False, pivots="none")
    return _answer(law, alpha, "projection", fit.active, lasso, guarantee, rows=rows)


def scheffe(
    data: Regression,
    alpha: float,
    shared_seed: int,
    penalty: Penalty = DEFAULT.penalty,
    penalty_scale: Scale = DEFAULT.penalty_scale,
    family: Family = DEFAULT.family,
    intercept: bool = DEFAULT.intercept,
    weights: Weights = None,
    sigma: Sigma = None,
    known_sigma: float | None = None,
    known_gaussian_noise: bool = False,
) -> Intervals:
    lasso = _lasso(penalty, penalty_scale, family, intercept, weights)
    fit = select(data.X, data.y, lasso, shared_seed)
    sigma, exact = _noise(sigma, lasso, known_sigma, known_gaussian_noise)
    guarantee = Guarantee(1 - alpha, exact=exact, measure="simultaneous_coverage", pivots="none")
    law = over_all_contrasts(fit, sigma)
    return _answer(law, alpha, "projection", fit.active, lasso, guarantee)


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


def _lasso(
    penalty: Penalty, scale: Scale, family: Family, intercept: bool, weights: Weights
) -> Lasso:
    return Lasso(penalty, scale, family, intercept, None if weights is None else tuple(weights))


def _link(lasso: Lasso) -> Link:
    return "logit" if lasso.family == "logistic" else "identity"


def _noise(
    sigma: Sigma, lasso: Lasso, known_sigma: float | None, gaussian_noise: bool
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


def _conditional_level(alpha: float, exact: bool, lasso: Lasso) -> Guarantee | None:
    """Cross-validation looks at y, and the selection event does not account for that."""
    return None if lasso.penalty == "cv" else _level(alpha, exact)


def _answer(
    law: Law,
    alpha: float,
    target: str,
    columns: IntArray,
    lasso: Lasso,
    guarantee: Guarantee | None,
    link: Link | None = None,
    rows: IntArray | None = None,
) -> Intervals:
    if lasso.intercept:
        parts: list[Any] = [part[1:] if isinstance(part, np.ndarray) else part for part in law]
        law, columns = type(law)(*parts), columns[1:] - 1
    model = columns, link or _link(lasso), lasso.intercept
    return Intervals(
        *law.interval(alpha),
        law.estimate,
        law.sd,
        None if isinstance(law, Simultaneous) else law.cdf,
        target=Target(target, model if rows is None else (*model, rows)),
        guarantee=guarantee,
    )
