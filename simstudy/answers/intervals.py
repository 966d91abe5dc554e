"""Confidence intervals and estimates for parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.outcomes import Outcomes
from simstudy.answers.tallies import Ragged, Tallies, interval_lengths, pivot_tallies, refuse_nan
from simstudy.contracts.draw import targets_of, value_of
from simstudy.numerics.arrays import FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Intervals(Answer):
    """Closed intervals for any number of parameters, none included.

    `se` is the estimate's standard error before any selection. `pivot` takes the true values
    and returns, for each, a quantity that is uniform if the method is right.
    """

    lower: ArrayLike
    upper: ArrayLike
    estimate: ArrayLike | None = None
    se: ArrayLike | None = None
    pivot: Callable[[FloatArray], ArrayLike] | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        if self.lower is None or self.upper is None:
            raise ValueError("a limit is None; use an infinite one, or empty lists for no interval")
        if _is_empty(self.lower) and _is_empty(self.upper):
            return (None,) * 6
        value = value_of(self.target, truth)
        pivot = None if self.pivot is None else self.pivot(value)
        return self.lower, self.upper, value, self.estimate, self.se, pivot

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        lowers, uppers, truths, estimates, ses, pivots = zip(*scores, strict=True)
        lower, upper = Ragged.of(lowers), Ragged.of(uppers)
        # A one-sided interval may give its infinite end once.
        layout = Ragged(lower.values, np.where(lower.sizes == 1, upper.sizes, lower.sizes))
        lower = _align(lower, layout, "the lower limit")
        upper = _align(upper, layout, "the upper limit")
        truth = _align(_true_values(truths), lower, "the truth")
        return (
            _interval_tallies(lower, upper, truth)
            | _estimate_tallies(estimates, ses, lower)
            | pivot_tallies(pivots)
        )


@dataclass(frozen=True, eq=False, slots=True)
class Estimates(Answer):
    """Plain estimates. With standard errors they are also scored as normal intervals."""

    estimate: ArrayLike
    se: ArrayLike | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        if self.estimate is None:
            raise ValueError("the estimate is None")
        value = None if _is_empty(self.estimate) else value_of(self.target, truth)
        return self.estimate, self.se, value

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        from scipy.special import ndtr

        estimates, ses, truths = zip(*scores, strict=True)
        estimate = Ragged.of(estimates)
        truth = _align(_true_values(truths), estimate, "the truth")
        tallies = _estimate_tallies(estimates, ses, estimate) | {"truth": truth}
        se = tallies.get("se")
        if not isinstance(se, Ragged):
            return tallies
        if any(given is None for given in ses):
            raise ValueError("estimates with and without standard errors are tallied apart")
        half = -NormalDist().inv_cdf(alpha / 2) * se.values
        lower = Ragged(estimate.values - half, estimate.sizes)
        upper = Ragged(estimate.values + half, estimate.sizes)
        error = estimate.values - truth.values
        with np.errstate(divide="ignore"):
            z = np.divide(error, se.values, out=np.zeros_like(error), where=error != 0)
        pivot = Ragged(ndtr(z), estimate.sizes)
        return tallies | _interval_tallies(lower, upper, truth) | {"pivot": pivot}


def _true_values(truths: Sequence[Any]) -> Ragged:
    try:
        return Ragged.of(truths)
    except (TypeError, ValueError):
        truth = next(truth for truth in truths if truth is not None)
    if isinstance(truth, Outcomes):
        raise TypeError("this scenario has outcomes to predict; return simstudy.PredictionSets")
    raise TypeError(
        f"the truth has several parts, so the answer needs a target: {targets_of(truth)}"
    )


def _is_empty(values: ArrayLike) -> bool:
    return not isinstance(values, float) and not np.size(values)


def _interval_tallies(lower: Ragged, upper: Ragged, truth: Ragged) -> Tallies:
    covered = lower.sums((lower.values <= truth.values) & (truth.values <= upper.values))
    length = interval_lengths(lower.values, upper.values)
    count = lower.sizes.astype(np.float64)
    return {
        "count": count,
        "covered": covered,
        "infinite": lower.sums(np.isinf(length)),
        "length": Ragged(length, lower.sizes),
        "lower": lower,
        "upper": upper,
        "truth": truth,
        "mean:fcr": (count - covered) / np.maximum(count, 1),
        "mean:simultaneous_coverage": (covered == count).astype(np.float64),
    }


def _estimate_tallies(estimates: Sequence[Any], ses: Sequence[Any], layout: Ragged) -> Tallies:
    tallies: Tallies = {}
    for name, given in (("estimate", estimates), ("se", ses)):
        present = np.array([value is not None for value in given])
        if present.any():
            sizes = layout.sizes * present
            column = _align(Ragged.of(given), Ragged(layout.values, sizes), f"the {name}")
            if name == "estimate" and np.isinf(column.values).any():
                raise ValueError("the estimate is infinite")
            if name == "se" and (column.values < 0).any():
                raise ValueError("the standard error is negative")
            tallies[name] = column
    return tallies


def _align(column: Ragged, layout: Ragged, what: str) -> Ragged:
    """One value for each interval. A single value serves all the intervals of its replication."""
    if not np.array_equal(column.sizes, layout.sizes):
        wrong = (column.sizes != layout.sizes) & (column.sizes != 1)
        if wrong.any():
            given, needed = column.sizes[wrong][0], layout.sizes[wrong][0]
            raise ValueError(f"{what} has {given} values for {needed} intervals")
        repeats = np.repeat(np.where(column.sizes == 1, layout.sizes, 1), column.sizes)
        column = Ragged(np.repeat(column.values, repeats), layout.sizes)
    refuse_nan(column.values, what)
    return column
