"""Covariate balance: how closely weighted rows resemble the population that they stand for."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, Table, as_given, as_numbers, is_numeric

from ..learners.terms import Filling
from .ranks import effective_sample_size

if TYPE_CHECKING:
    import pandas as pd

# Wider sparse matrices would take more memory to compare than to fit.
MOST_SPARSE_COLUMNS = 1000


@dataclass(frozen=True, eq=False, slots=True)
class Balance:
    """How far the calibration rows are from their target population, feature by feature.

    A feature is compared in its mean, in the mean of its centred square, in the share of each of
    its levels, and in its share of missing values. Each difference is divided by the pooled
    standard deviation (Austin and Stuart, 2015), and the largest is reported without its sign.

    Attributes
    ----------
    columns : list
        The names of the features, or their positions.
    unweighted, weighted : ndarray
        Each feature's largest standardised difference before and after weighting.
    z : ndarray
        Each feature's largest difference after weighting, in approximate standard errors. Right
        weights seldom leave more than 3, so a larger value suggests a wrong model.

    References
    ----------
    Austin and Stuart (2015), Moving towards best practice when using inverse probability of
    treatment weighting using the propensity score.

    Examples
    --------
    >>> from simstudy.methods.conformal import weighted_conformal
    >>> rng = np.random.default_rng(0)
    >>> X, X_test = rng.normal(0, 1, 2000), rng.normal(0, 0.5, 2000)
    >>> balance = weighted_conformal(X, X + rng.normal(size=2000), X_test, rng=0).balance
    >>> print(balance.unweighted > 0.5, balance.weighted < 0.1)
    [ True] [ True]
    """

    columns: list[Hashable]
    unweighted: FloatArray
    weighted: FloatArray
    z: FloatArray

    def to_frame(self) -> "pd.DataFrame":
        """The same numbers as a table, with one row for each feature."""
        import pandas as pd

        values = {"unweighted": self.unweighted, "weighted": self.weighted, "z": self.z}
        return pd.DataFrame(values, pd.Index(self.columns, name="feature", tupleize_cols=False))

    def summarise(self) -> dict[str, float]:
        """The largest values over the features, as a study reports them."""
        return {"imbalance": float(self.weighted.max()), "imbalance_z": float(self.z.max())}


def measure_balance(rows: Features, weights: FloatArray, target: Features) -> Balance | None:
    """None if there is nothing to compare, or if the features have no form in numbers."""
    if not (len(target) and 0 < weights.sum() < np.inf):
        return None
    if not is_numeric(rows) and (*as_given(rows[:1]).shape, 1)[1] > MOST_SPARSE_COLUMNS:
        return None
    try:
        numbers = np.concatenate([as_numbers(X, missing=True) for X in (rows, target)])
    except ValueError:
        # The user's own classifier may read what we cannot, such as free text.
        return None
    labels = rows.source.encoding.labels if isinstance(rows, Table) else range(numbers.shape[1])
    filling = Filling.of(numbers)
    values = filling.apply(numbers)
    values = np.where(np.ptp(values, axis=0) > 0, values - values.mean(axis=0), 0.0)
    # The square of a column with two values says nothing new, and may be constant but for rounding.
    is_graded = ((values > values.min(axis=0)) & (values < values.max(axis=0))).any(axis=0)
    differences = np.maximum(_compare(values, weights), _compare(values**2 * is_graded, weights))
    place = {label: k for k, label in enumerate(dict.fromkeys(labels))}
    owners = [place[labels[column]] for column in (*range(len(labels)), *filling.incomplete)]
    largest = np.zeros((len(place), 3))
    np.maximum.at(largest, owners, differences.T)
    return Balance(list(place), *largest.T)


def _compare(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Three rows: the standardised differences before and after weighting, and the latter's z."""
    own, target = np.split(values, [len(weights)])
    shares, aim = weights / weights.sum(), target.mean(axis=0)
    variance = (own.var(axis=0) + target.var(axis=0)) / 2
    # Two samples that are each constant can still differ.
    variance = np.where(variance > 0, variance, values.var(axis=0))
    variance[variance == 0] = np.inf
    mean = shares @ own
    # A few heavy rows hide their own variance, so the effective sample size sets a floor.
    noise = np.maximum(shares**2 @ (own - mean) ** 2, variance / effective_sample_size(weights))
    noise += np.maximum(target.var(axis=0), variance) / len(target)
    gaps = np.abs([own.mean(axis=0) - aim, mean - aim, mean - aim])
    return gaps / np.sqrt([variance, variance, noise])
