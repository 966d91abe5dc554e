"""Each method from the data to its reference law. Array functions and entries both call these."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray, as_matrix, as_vector
from simstudy.numerics.compiled import compiled
from simstudy.numerics.glm import Link, fit_glm

from ..common.splitting import random_split
from .classical import HeldOutEstimator, Student, fit_classically
from .full_targets import factorise, full_given_selected, full_given_signs
from .lasso_fit import ColumnError, LassoFit, ModelMatrix, build_matrix, select
from .logistic import LogisticEstimator, find_dispersion, firth_given_selected, firth_law
from .marginal_signs import partial_given_active
from .noise import NoiseLevel, Sigma, find_noise
from .pairs_model import (
    Covariance,
    PairsEstimator,
    chosen_by_sandwich,
    chosen_by_sigma,
    refit_by_bootstrap,
    refit_by_sandwich,
)
from .penalty import LassoOptions
from .polyhedron import partial_given_signs
from .simultaneous import BoundName, Hybrid, Simultaneous, named_bound, posi_bound, scheffe_bound
from .truncated import Carved, Truncated
from .tuning import fix_penalty

ReferenceLaw = Truncated | Carved | Student | Simultaneous | Hybrid
TargetKind = Literal["projection", "full_model", "population"]
Variant = Literal["polyhedral", "sign_marginalised", "polyhedral_full_target", "full_model"]
Event = Literal["signs", "active_set", "variable"]
ModelEvent = Literal["signs", "active_set"]

VARIANTS: dict[Variant, tuple[Callable[[LassoFit, float], Truncated], TargetKind]] = {
    "polyhedral": (partial_given_signs, "projection"),
    "sign_marginalised": (partial_given_active, "projection"),
    "polyhedral_full_target": (full_given_signs, "full_model"),
    "full_model": (full_given_selected, "full_model"),
}
VARIANT_GIVEN: dict[Event, Variant] = {
    "signs": "polyhedral",
    "active_set": "sign_marginalised",
    "variable": "full_model",
}

# The shares of the information that select, and that cross-validation's noisy copy of y holds.
SPLITTING_SHARE = 0.5
CARVING_SHARE = 0.8
TUNING_SHARE = 0.3
# The share of alpha that the hybrid intervals spend on their simultaneous bound.
BOUND_SHARE = 0.1


class Problem(NamedTuple):
    """The data, the LASSO, sigma as the user gave it, and the seed of any folds or noise."""

    X: FloatArray
    y: FloatArray
    lasso: LassoOptions
    sigma: Sigma
    seed: int

    def noise(self) -> NoiseLevel:
        return find_noise(self.X, self.y, self.lasso, self.sigma)

    def with_response(self, copy: FloatArray) -> "Problem":
        """The problem for a noisy copy of y. A penalty that follows the noise still follows y's."""
        lasso = fix_penalty(*self) if self.lasso.penalty == "auto" else self.lasso
        return Problem(self.X, copy, lasso, self.sigma, self.seed)

    def select(self, tuning_y: FloatArray | None = None) -> LassoFit:
        """The LASSO fit, with any cross-validation done on `tuning_y` if that is given."""
        y = self.y if tuning_y is None else tuning_y
        return select(self.X, self.y, fix_penalty(self.X, y, self.lasso, self.sigma, self.seed))


class Inference(NamedTuple):
    """The law of the estimates of `columns`, and the part of the truth that they estimate."""

    fit: LassoFit
    law: ReferenceLaw
    columns: IntArray
    target: TargetKind = "projection"
    noise: NoiseLevel | None = None
    rows: IntArray | None = None
    """The rows on which the target is defined, if not all."""
    shrink: float = 1.0
    """The mean of the response that was fitted, over that of y."""

    def without_intercept(self) -> "Inference":
        if not (self.fit.lasso.intercept and len(self.columns) and self.columns[0] == 0):
            return self
        slopes = (part[1:] if isinstance(part, np.ndarray) else part for part in self.law)
        return self._replace(law=type(self.law)._make(slopes), columns=self.columns[1:])


def ignore_selection(problem: Problem) -> Inference:
    fit = problem.select()
    return Inference(fit, fit_classically(fit.matrix, fit.y, fit, None, "mle")[0], fit.active)


def condition(problem: Problem, variant: Variant, estimator: LogisticEstimator) -> Inference:
    """The selected coefficients given the variant's event."""
    law_of, target = VARIANTS[variant]
    if problem.lasso.family == "gaussian":
        noise = _noise_given_event(problem)
        fit, law = _condition_gaussian(problem, variant, noise)
        return Inference(fit, law, fit.active, target, noise)
    _refuse_cross_validation(problem, "a logistic fit")
    fit = problem.select()
    sigma = find_dispersion(fit, problem.sigma, estimator)
    if estimator == "one_step":
        law = law_of(fit, sigma)
    elif variant == "full_model":
        law = firth_given_selected(fit, sigma)
    else:
        law = firth_law(fit, law_of, target == "full_model", sigma)
    return Inference(fit, law, fit.active, target, NoiseLevel(sigma))


def condition_pairs(
    problem: Problem,
    covariance: Covariance,
    resamples: int,
    estimator: PairsEstimator,
    small_sample: bool,
) -> Inference:
    """The selected model's population coefficients given (E, s), for rows of any law."""
    _refuse_cross_validation(problem, "the pairs model")
    fit = problem.select()
    converge = fit.logistic and estimator == "mle"
    if covariance == "bootstrap":
        law = refit_by_bootstrap(fit, converge, resamples, problem.seed, small_sample)
    elif converge:
        law = chosen_by_sandwich(fit, fit.active, "logit", small_sample)
    else:
        law = refit_by_sandwich(fit, small_sample)
    return Inference(fit, law, fit.active, "population")


def condition_chosen(
    problem: Problem,
    choose: Callable[[LassoFit], IntArray],
    link: Link,
    saturated: bool,
    small_sample: bool,
) -> Inference:
    """Another model's coefficients given (E, s), in the saturated model or the pairs model."""
    if not saturated:
        _refuse_cross_validation(problem, "the pairs model")
        fit = problem.select()
        if link != "identity":
            require_binary(fit.y)
        columns = choose(fit)
        return Inference(
            fit, chosen_by_sandwich(fit, columns, link, small_sample), columns, "population"
        )
    noise = _noise_given_event(problem)
    fit, blur = _select_for_conditioning(problem, noise)
    columns = choose(fit)
    law = chosen_by_sigma(fit, columns, noise.sigma)._replace(df=noise.df)
    if blur is not None:
        law = _discount_copy(law, _regress(fit, columns, blur))
    return Inference(fit, law, columns, noise=noise)


def hybridise(problem: Problem, given: ModelEvent, bound: BoundName, alpha: float) -> Inference:
    """Condition also on the errors lying within a simultaneous bound, which limits the length."""
    _require_gaussian(problem, "hybrid intervals")
    noise = _noise_given_event(problem)
    fit, law = _condition_gaussian(problem, VARIANT_GIVEN[given], noise)
    largest = named_bound(bound, fit, noise.df)
    hybrid = Hybrid(law.estimate, law.sd, law.offsets, largest, BOUND_SHARE * alpha)
    return Inference(fit, hybrid, fit.active, noise=noise).without_intercept()


def bound_all_models(problem: Problem, bound: Literal["posi", "scheffe"]) -> Inference:
    """Intervals that hold for every submodel at once, and so for the selected one."""
    _require_gaussian(problem, "simultaneous intervals")
    noise, fit = problem.noise(), problem.select()
    is_posi = bound == "posi"
    largest = posi_bound(fit, noise.df) if is_posi else scheffe_bound(fit, noise.df, True)
    law = Simultaneous(fit.estimates(), noise.sigma * np.sqrt(fit.variances()), largest)
    inference = Inference(fit, law, fit.active, noise=noise)
    # The intercept's contrast depends on the origin of X, and the slopes' bound must not.
    return inference.without_intercept() if is_posi else inference


def split_rows(problem: Problem, share: float, estimator: HeldOutEstimator) -> Inference:
    """Select on a share of the rows and refit on the others."""
    X = as_matrix(problem.X, "X")
    y = as_vector(problem.y, "y", length=len(X))
    if len(y) < 2:
        raise ValueError("data splitting needs more rows than one")
    chosen, held = random_split(len(y), share, problem.seed)
    fit = problem._replace(X=as_matrix(X[chosen], "X"), y=as_vector(y[chosen], "y")).select()
    matrix = build_matrix(as_matrix(X[held], "X"), problem.lasso.intercept)
    try:
        law, noise = fit_classically(matrix, as_vector(y[held], "y"), fit, problem.sigma, estimator)
    except ValueError:
        _refuse_lost_column(matrix, fit)
        raise
    return Inference(fit, law, fit.active, noise=noise, rows=held)


def _refuse_lost_column(held_out: ModelMatrix, fit: LassoFit) -> None:
    """Name a selected column that the held-out rows cannot estimate, such as a rare category's."""
    lost = np.delete(fit.active, factorise(held_out.X[:, fit.active], None).kept)
    if len(lost):
        raise ColumnError(
            "column {} of X is selected, but on the held-out rows it is constant or collinear "
            "with other selected columns",
            int(lost[0]) - fit.lasso.intercept,
        ) from None


def split_noise(problem: Problem, share: float) -> Inference:
    """Select on a noisy copy of y, and refit on what is independent of it."""
    _require_gaussian(problem, "randomised splitting")
    # Cross-validation keeps many more columns where a small estimate of sigma drew little noise.
    noise = problem.noise()
    noise = noise.discount() if problem.lasso.penalty == "cv" else noise.approximate()
    copy, rest = _split_response(problem.y, noise.sigma, share, problem.seed, "randomisation")
    fit = problem.with_response(copy).select()
    estimate = _regress_for("projection", fit, rest)
    law = Student(estimate, noise.sigma * np.sqrt(fit.variances() / (1 - share)), noise.df)
    return Inference(fit, law, fit.active, noise=noise, shrink=math.sqrt(share))


def carve(problem: Problem, given: Event, share: float) -> Inference:
    """As `split_noise`, but pool the rest with what the selection has left of the copy."""
    _require_gaussian(problem, "carving")
    noise, variant = problem.noise().discount(), VARIANT_GIVEN[given]
    copy, rest = _split_response(problem.y, noise.sigma, share, problem.seed, "randomisation")
    fit, law = _condition_gaussian(problem.with_response(copy), variant, noise)
    target = VARIANTS[variant][1]
    # Cross-validation has spent some of the copy's information.
    first = share * (1 - TUNING_SHARE) if problem.lasso.penalty == "cv" else share
    held_out = _regress_for(target, fit, rest)
    carved = Carved(*_pool(*law[:3], held_out, share, first), noise.df)
    return Inference(fit, carved, fit.active, target, noise, shrink=math.sqrt(share))


@compiled
def _pool(
    estimate: FloatArray,
    sd: FloatArray,
    offsets: FloatArray,
    held_out: FloatArray,
    share: float,
    first: float,
) -> tuple[FloatArray, FloatArray, FloatArray, float]:
    """The fields of `Carved`. The copy's estimate has `first` of the information in y."""
    root, weight = math.sqrt(share), first / (first + 1 - share)
    pooled, pooled_sd, moved = np.empty(len(sd)), np.empty(len(sd)), offsets.copy()
    for k in range(len(sd)):
        selecting, selecting_sd = estimate[k] / root, sd[k] / root
        pooled[k] = weight * selecting + (1 - weight) * held_out[k]
        pooled_sd[k] = selecting_sd * math.sqrt(weight)
        for piece in range(offsets.shape[1]):
            for end in range(2):
                moved[k, piece, end] += (selecting - pooled[k]) / selecting_sd
    return pooled, pooled_sd, moved, weight


def _noise_given_event(problem: Problem) -> NoiseLevel:
    """The truncated t is exact only for a penalty that is fixed in advance."""
    noise = problem.noise()
    if problem.lasso.penalty == "cv":
        return noise.discount()
    return noise.approximate() if problem.lasso.penalty == "auto" else noise


def _condition_gaussian(
    problem: Problem, variant: Variant, noise: NoiseLevel
) -> tuple[LassoFit, Truncated]:
    law_of, target = VARIANTS[variant]
    fit, blur = _select_for_conditioning(problem, noise)
    law = law_of(fit, noise.sigma)
    if noise.df < math.inf:
        law = law._replace(df=noise.df)
    if blur is not None:
        law = _discount_copy(law, _regress_for(target, fit, blur))
    return fit, law


def _select_for_conditioning(
    problem: Problem, noise: NoiseLevel
) -> tuple[LassoFit, FloatArray | None]:
    """The fit to y, and what turns y into the part that is independent of the penalty's choice.

    Cross-validation sees only a noisy copy of y. For any other penalty there is nothing to add.
    """
    if problem.lasso.penalty != "cv":
        return problem.select(), None
    copy, rest = _split_response(problem.y, noise.sigma, TUNING_SHARE, problem.seed, "tuning")
    return problem.select(copy), rest - problem.y


def _discount_copy(law: Truncated, change: FloatArray) -> Truncated:
    """The law given also the copy that chose the penalty. Only the rest of y is then random."""
    root = math.sqrt(1 - TUNING_SHARE)
    return Truncated(law.estimate + change, law.sd / root, law.offsets / root, law.df)


@shared
def _split_response(
    y: FloatArray, sigma: float, share: float, seed: int, role: str
) -> tuple[FloatArray, FloatArray]:
    """sqrt(share) (y + g e), and y - e / g, where e ~ N(0, sigma^2) and g^2 = 1 / share - 1.

    The two are independent for Gaussian noise. The first has the variance of y, so a penalty is
    the same threshold for its z-scores.
    """
    return _blend(y, stream(seed, role).standard_normal(len(y)), sigma, share)


@compiled
def _blend(
    y: FloatArray, normals: FloatArray, sigma: float, share: float
) -> tuple[FloatArray, FloatArray]:
    ratio, copy, rest = math.sqrt(1 / share - 1), np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        noise = sigma * normals[i]
        copy[i], rest[i] = math.sqrt(share) * (y[i] + ratio * noise), y[i] - noise / ratio
    return copy, rest


def _regress_for(target: TargetKind, fit: LassoFit, y: FloatArray) -> FloatArray:
    """The active variables' estimates of this target from another response."""
    if target == "full_model":
        return _regress(fit, np.arange(len(fit.coef)), y)[fit.active]
    return fit.matrix.uncentre(fit.inverse.dot(y.dot(fit.X).take(fit.active)), fit.active)


def _regress(fit: LassoFit, columns: IntArray, y: FloatArray) -> FloatArray:
    return fit.matrix.uncentre(fit_glm(fit.X[:, columns], y, "identity").coef, columns)


def _require_gaussian(problem: Problem, method: str) -> None:
    if problem.lasso.family != "gaussian":
        raise ValueError(
            f"family='logistic' has no {method}; polyhedral and data_splitting are valid for it"
        )


def _refuse_cross_validation(problem: Problem, model: str) -> None:
    if problem.lasso.penalty == "cv":
        raise ValueError(
            f"conditional intervals for {model} lose their level with penalty='cv'; "
            "data_splitting keeps it, and so does penalty='auto' or a number"
        )


def require_binary(y: FloatArray) -> None:
    other = y[(y != 0) & (y != 1)]
    if len(other):
        raise ValueError(f"a logistic or probit model needs y to be 0 or 1, not {other[0]}")
