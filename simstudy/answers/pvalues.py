"""P-values and the rejections made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.tallies import Curve, Tallies, named_tallies, pivot_tallies
from simstudy.contracts.draw import value_of
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import BoolArray, FloatArray

MAX_PIVOTS = 20
THRESHOLDS = np.array([1, 2, 5, 10, 20, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900]) / 1000
# The largest chance that valid p-values are refuted by the noise of their test sets.
REFUTATION_LEVEL = 0.01


@dataclass(frozen=True, eq=False, slots=True)
class PValues(Answer):
    """A p-value and a decision per hypothesis: vectors, or matrices with one test set per row.

    The truth is True where the hypothesis is null; one row may serve every test set. Write F(t)
    for the chance that a null p-value is at most t, given what the test sets of a replication
    have in common, such as a calibration set. Each replication yields:

        fdr, fwer, power, rejections    means over its test sets; power where there are non-nulls
        false_positive_rate, null_cdf   unbiased estimates of F(alpha), and of F at THRESHOLDS
        validity                        1 if the empirical F is at most t at every t, else 0
        validity_unrefuted              0 if its null p-values refute "F(t) <= t for all t", else 1

    Refuting takes an exact binomial test at each threshold, with Bonferroni's correction. It needs
    null p-values that are independent given what they have in common. Noise then refutes at most
    1% of valid replications, however few the hypotheses, so the mean of `validity_unrefuted` is at
    least 0.99 P(valid). It is an upper estimate: a slight excess takes many hypotheses to refute.
    `validity` errs the other way, since noise counts against it. Both tend to P(valid) as the
    hypotheses grow, if F stays clear of t and any excess shows at a threshold.
    """

    p: ArrayLike
    rejected: ArrayLike

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        p = np.atleast_2d(np.asarray(self.p, np.float64))
        if p.ndim != 2 or not len(p):
            raise ValueError(f"p must be a vector or have one row per test set, not {p.shape}")
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError("a p-value is NaN or outside [0, 1]")
        rejected = _flags(self.rejected, "rejected", [p.shape])
        null = _flags(value_of(self.target, truth), "the truth", [p.shape, (1, p.shape[1])])
        null = np.broadcast_to(null, p.shape)
        null_p = p[null]
        # Picked by position, so that the choice says nothing about their values.
        pivot = null_p[:: max(len(null_p) // MAX_PIVOTS, 1)][:MAX_PIVOTS].copy()
        return pivot, _decision_measures(rejected, null) | _null_measures(null_p, alpha)

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        pivots, named = zip(*scores, strict=True)
        return named_tallies(named) | pivot_tallies(pivots)

    @classmethod
    def default_guarantee(cls, alpha: float) -> Guarantee:
        return Guarantee(upper=alpha, exact=False, measure="fdr", pivots="conservative")


def _flags(values: ArrayLike, what: str, shapes: list[tuple[int, ...]]) -> BoolArray:
    flags = np.atleast_2d(values)
    if flags.shape not in shapes or not (flags.dtype == bool or np.isin(flags, (0, 1)).all()):
        sets, hypotheses = shapes[0]
        raise ValueError(
            f"{what} must be True or False for each of {hypotheses} hypotheses in {sets} test "
            f"set(s), but it holds {flags.dtype} in shape {np.shape(values)}"
        )
    return flags.astype(bool, copy=False)


def _decision_measures(rejected: BoolArray, null: BoolArray) -> dict[str, float | Curve]:
    made, false = rejected.sum(axis=1), (rejected & null).sum(axis=1)
    signals = null.shape[1] - null.sum(axis=1)
    power = (made - false)[signals > 0] / signals[signals > 0]
    return {
        "fdr": (false / np.maximum(made, 1)).mean(),
        "fwer": (false > 0).mean(),
        "power": power.mean() if len(power) else np.nan,
        "rejections": made.mean(),
    }


def _null_measures(null_p: FloatArray, alpha: float) -> dict[str, float | Curve]:
    from scipy.special import bdtrc

    size, ordered = len(null_p), np.sort(null_p)
    below = ordered.searchsorted(THRESHOLDS, side="right")
    valid = (np.arange(1, size + 1) / max(size, 1) <= ordered).all()
    refuted = bdtrc(below - 1, size, THRESHOLDS).min() <= REFUTATION_LEVEL / len(THRESHOLDS)
    return {
        "false_positive_rate": np.count_nonzero(null_p <= alpha) / size if size else np.nan,
        "validity": float(valid) if size else np.nan,
        "validity_unrefuted": float(not refuted) if size else np.nan,
        "null_cdf": Curve(THRESHOLDS, below, np.full(len(THRESHOLDS), size)),
    }
