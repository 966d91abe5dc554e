"""Each method from the data to its reference law. Array functions and entries both call these."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.glm import Link

from .baselines import Simultaneous, Student
from .full_targets import full_given_selected, full_given_signs
from .lasso_fit import LassoFit, Sigma, noise_level
from .marginal_signs import partial_given_active
from .pairs_model import (
    Covariance,
    chosen_by_sandwich,
    chosen_by_sigma,
    refit_by_bootstrap,
    refit_by_sandwich,
)
from .polyhedron import partial_given_signs
from .truncated_normal import Truncated

ReferenceLaw = Truncated | Student | Simultaneous
Variant = Literal["polyhedral", "sign_marginalised", "polyhedral_full_target", "full_model"]
TargetKind = Literal["projection", "full_model", "population"]

VARIANTS: dict[Variant, tuple[Callable[[LassoFit, float], Truncated], TargetKind]] = {
    "polyhedral": (partial_given_signs, "projection"),
    "sign_marginalised": (partial_given_active, "projection"),
    "polyhedral_full_target": (full_given_signs, "full_model"),
    "full_model": (full_given_selected, "full_model"),
}


class Inference(NamedTuple):
    """The law of the estimates of `columns`, and the part of the truth that they estimate."""

    fit: LassoFit
    law: ReferenceLaw
    columns: IntArray
    target: TargetKind = "projection"
    sigma: float | None = None


def condition(fit: LassoFit, variant: Variant, sigma: Sigma) -> Inference:
    """The selected coefficients given the variant's event, for noise of constant variance."""
    reference_law, target = VARIANTS[variant]
    level = noise_level(fit, sigma)[0]
    return Inference(fit, reference_law(fit, level), fit.active, target, level)


def condition_pairs(fit: LassoFit, covariance: Covariance, resamples: int, seed: int) -> Inference:
    """The selected model's population coefficients given (E, s), for rows of any law."""
    bootstrap = covariance == "bootstrap"
    law = refit_by_bootstrap(fit, resamples, seed) if bootstrap else refit_by_sandwich(fit)
    return Inference(fit, law, fit.active, "population")


def condition_chosen(
    fit: LassoFit, columns: IntArray, link: Link, saturated: bool, sigma: Sigma
) -> Inference:
    """Another model's coefficients given (E, s), in the saturated model or the pairs model."""
    if saturated:
        return Inference(fit, chosen_by_sigma(fit, columns, noise_level(fit, sigma)[0]), columns)
    if link != "identity":
        require_binary(fit.y)
    return Inference(fit, chosen_by_sandwich(fit, columns, link), columns, "population")


def require_binary(y: FloatArray) -> None:
    other = y[(y != 0) & (y != 1)]
    if len(other):
        raise ValueError(f"a logistic or probit model needs y to be 0 or 1, not {other[0]}")
