"""P-values and the rejections made from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.batches import require_batch
from simstudy.answers.names import arrange, find_labels
from simstudy.answers.tallies import Curve, Tallies, named_tallies, pivot_tallies, refuse_nan
from simstudy.contracts.draw import targets_of, value_of
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import BoolArray, FloatArray

MAX_PIVOTS = 20
THRESHOLDS = np.array([1, 2, 5, 10, 20, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900]) / 1000
# The largest chance that valid p-values are refuted by the noise of their test sets.
REFUTATION_LEVEL = 0.01
# A grid such as arange(-0.3, 0.4, 0.1) misses its null value by rounding.
ROUNDING = 1e-14
ROLES = ("p", "rejected", "the truth", "null")


@dataclass(frozen=True, eq=False, slots=True)
class PValues(Answer):
    """The p-value of one test, or the p-values of a family of tests.

    Parameters
    ----------
    p : float, vector or matrix
        One number is one test. A vector is a family, and a matrix has one family, or test set,
        in each row. A dict or Series is a family that is matched to the truth by name.
    rejected : bool or array of bool, optional
        The decisions. By default a hypothesis is rejected where p <= alpha.
    null : float or vector, optional
        The value that the hypothesis gives the truth. Without it the truth must be boolean,
        and True where the hypothesis holds. One row of truths may serve every test set.
    target, guarantee, extras
        As for every `Answer`.

    Notes
    -----
    One test yields `rejection_rate`, which is its size where the hypothesis holds and its power
    elsewhere. For a family, write F(t) for the chance that a null p-value is at most t, given
    what the test sets of a replication have in common, such as a calibration set. Each
    replication then yields these measures.

    - `fdr`, `fwer`, `power` and `rejections` are means over its test sets. `power` uses those that
      hold a false hypothesis.
    - `false_positive_rate` estimates F(alpha) without bias, and `null_cdf` F at 15 thresholds.
    - `validity` is 1 if the empirical F is at most t at every t, and else 0.
    - `validity_unrefuted` is 0 if its null p-values refute "F(t) <= t for all t", and else 1.

    Refuting takes an exact binomial test at each threshold, with Bonferroni's correction. It needs
    null p-values that are independent given what they have in common. Noise then refutes at most
    1% of valid replications, however few the hypotheses, so the mean of `validity_unrefuted` is at
    least 0.99 P(valid). It is an upper estimate: a slight excess takes many hypotheses to refute.
    `validity` errs the other way, since noise counts against it. Both tend to P(valid) as the
    hypotheses grow, if F stays clear of t and any excess shows at a threshold.

    Examples
    --------
    >>> one_test = PValues(0.03, null=0.0)
    >>> family = PValues([0.001, 0.04, 0.6], rejected=[True, False, False])
    """

    p: ArrayLike
    rejected: ArrayLike | None = None
    null: ArrayLike | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        given = self.p, self.rejected, value_of(self.target, truth), self.null
        if isinstance(self.p, float):
            return given
        if labels := find_labels(None, self.p):
            given = tuple(
                arrange(each, labels, what) for each, what in zip(given, ROLES, strict=True)
            )
        return _score_family(*given, alpha) if np.ndim(given[0]) else given

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        columns = list(zip(*scores, strict=True))
        if len(columns) == len(ROLES):
            # A mixture of None and values raises, and the runner then tallies them apart.
            given = (None if all(v is None for v in each) else each for each in columns)
            return _tally_tests(len(scores), *given)
        pivots, named = columns
        return named_tallies(named) | pivot_tallies(pivots)

    def _tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        if isinstance(self.p, Mapping) or np.ndim(self.p) > 1:
            return Answer._tally_batch(self, truth, size, alpha)
        require_batch(self.p, size, "p")
        return _tally_tests(size, self.p, self.rejected, value_of(self.target, truth), self.null)

    @classmethod
    def default_guarantee(cls, alpha: float) -> Guarantee:
        # The false discovery rate of one true hypothesis is the size of its test.
        return Guarantee(upper=alpha, exact=False, measure="fdr", pivots="conservative")


def _tally_tests(size: int, p: Any, rejected: Any, truth: Any, null: Any) -> Tallies:
    """One test in each of `size` replications."""
    flags = {"null": _where_null(truth, null)}
    if rejected is not None:
        flags["rejected"] = np.asarray(rejected)
    tallies: Tallies = {"p_value": _check_p(p)}
    for name, values in flags.items():
        what = "the truth" if name == "null" else name
        column = _check_flags(values.reshape(-1, 1), what, (size, 1))
        tallies[name] = column[:, 0].astype(np.float64)
    return tallies


def _score_family(p: Any, rejected: Any, truth: Any, null: Any, alpha: float) -> tuple[Any, ...]:
    p = np.atleast_2d(_check_p(p))
    if p.ndim != 2 or not len(p):
        raise ValueError(f"p must be a vector or have one row per test set, not {p.shape}")
    if rejected is not None and np.size(rejected) != p.size:
        raise ValueError(f"rejected must be True or False for each of {p.size} p-values")
    rejected = p <= alpha if rejected is None else _check_flags(rejected, "rejected", p.shape)
    null = _check_flags(_where_null(truth, null), "the truth", p.shape)
    null_p = p[null]
    # Picked by position, so that the choice says nothing about their values.
    pivot = null_p[:: max(len(null_p) // MAX_PIVOTS, 1)][:MAX_PIVOTS].copy()
    return pivot, _decision_measures(rejected, null) | _null_measures(null_p, alpha)


def _check_p(p: ArrayLike) -> FloatArray:
    values = np.array(p, np.float64)
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError("a p-value is NaN or outside [0, 1]")
    return values


def _where_null(truth: Any, null: ArrayLike | None) -> BoolArray:
    values = np.asarray(truth)
    if values.dtype == object:
        parts = targets_of(values.flat[0])
        raise TypeError(f"the truth has several parts, so the answer needs a target: {parts}")
    if null is None:
        if values.size and values.dtype != bool:
            raise ValueError(
                "the truth must be True or False (True where the hypothesis holds), or else the "
                "answer must say which value is null, as in PValues(p, null=0.0)"
            )
        return values
    if values.size and values.dtype == bool and np.asarray(null).dtype != bool:
        # Read as numbers, False would be the null value, and size and power would change places.
        raise ValueError(
            "the truth is True or False, so leave out `null` if True means that the hypothesis "
            "holds, or give null=False if True means that there is an effect"
        )
    gap = values - np.asarray(null, np.float64)
    refuse_nan(gap, "the truth or its null value")
    return np.abs(gap) <= ROUNDING * np.maximum(np.abs(null), 1)


def _check_flags(values: ArrayLike, what: str, shape: tuple[int, ...]) -> BoolArray:
    """One flag for each hypothesis. A scalar serves them all, and a row every test set."""
    flags = np.atleast_2d(values)
    fits = flags.shape in (shape, (1, shape[1])) or not np.ndim(values)
    if not fits or not (flags.dtype == bool or np.isin(flags, (0, 1)).all()):
        raise ValueError(
            f"{what} must be True or False for each of {shape[1]} hypotheses in {shape[0]} test "
            f"set(s), but it holds {flags.dtype} in shape {np.shape(values)}"
        )
    return np.broadcast_to(flags.astype(bool, copy=False), shape)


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
