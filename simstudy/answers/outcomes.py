"""The truth that prediction sets are scored against."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.tallies import Curve
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray


class Law(Protocol):
    """The law of the outcome at each test point. It may have atoms."""

    def cdf(self, values: FloatArray) -> FloatArray:
        """P(Y_i <= values[i]) for each test point i. Values may be infinite."""

    def quantile(self, level: float) -> FloatArray:
        """Each test point's quantile."""


class _ScipyLaw:
    """One of SciPy's frozen distributions, whose parameters may be the same at all test points."""

    def __init__(self, frozen: Any, shape: tuple[int, ...]) -> None:
        self.cdf, self._ppf, self._shape = frozen.cdf, frozen.ppf, shape

    def quantile(self, level: float) -> FloatArray:
        return np.broadcast_to(self._ppf(level), self._shape)


@dataclass(frozen=True, eq=False, slots=True)
class Groups:
    """Groups of test points, within each of which coverage and length are measured.

    Parameters
    ----------
    index : ndarray of int
        The group of each test point, as a place in `labels`.
    labels : array_like
        The name of each group, or its position on the axis of a figure.

    Examples
    --------
    >>> by_sex = Groups(np.array([0, 1, 1]), ["female", "male"])
    >>> Groups.bins(np.array([0.1, 0.9]), low=0, high=1, count=2).labels
    array([0.25, 0.75])
    """

    index: IntArray
    labels: ArrayLike

    @classmethod
    def bins(cls, x: FloatArray, low: float, high: float, count: int = 20) -> Groups:
        """Equal bins from `low` to `high`. Points outside join the nearest bin."""
        width = (high - low) / count
        index = np.clip((x - low) / width, 0, count - 1).astype(np.intp)
        return cls(index, low + width * (np.arange(count) + 0.5))

    def curves(
        self, name: str, coverage: FloatArray | BoolArray, length: FloatArray
    ) -> dict[str, Curve]:
        """`coverage_by_NAME` and `length_by_NAME`, from each test point's, also in a batch."""
        size, index, lead = np.size(self.labels), np.asarray(self.index).ravel(), length.shape[:-1]
        if lead:
            if len(index) != length.size or index.min() < 0 or index.max() >= size:
                raise ValueError(f"groups '{name}' need a label's index for each test point")
            index = index + np.repeat(size * np.arange(lead[0]), length.shape[1])
        bins, shape = size * math.prod(lead), (*lead, -1)
        count = np.bincount(index, None, bins).reshape(shape)
        return {
            f"{measure}_by_{name}": Curve(
                self.labels, np.bincount(index, values.ravel(), bins).reshape(shape), count
            )
            for measure, values in (("coverage", coverage), ("length", length))
        }


@dataclass(frozen=True, eq=False, slots=True)
class Outcomes:
    """The truth for `PredictionSets`: the test points' outcomes, and what else is known of them.

    Parameters
    ----------
    y : array_like
        The outcome at each test point.
    law : object, optional
        Its ``cdf(values)`` gives P(Y <= value) at each test point, and its ``quantile(level)`` each
        point's quantile. Coverage is then computed and not counted, which is more precise.
    groups : dict of Groups, optional
        Each entry adds the curves ``coverage_by_NAME`` and ``length_by_NAME``.

    Notes
    -----
    Give a law only if the noise of the test points is independent of everything that the methods
    see. A law that the counted hits refute is an error.

    Examples
    --------
    >>> x = np.array([0.1, 0.5, 0.9])
    >>> truth = Outcomes(2 * x, groups={"x": simstudy.Groups.bins(x, 0, 1, count=2)})
    """

    y: FloatArray
    law: Law | None = None
    groups: Mapping[str, Groups] | None = None

    def __post_init__(self) -> None:
        if type(self.y) is not np.ndarray:
            object.__setattr__(self, "y", np.asarray(self.y, np.float64))
        if self.law is not None and not hasattr(self.law, "quantile"):
            if not hasattr(self.law, "ppf"):
                raise TypeError("a law needs cdf and quantile, or must be one of SciPy's")
            object.__setattr__(self, "law", _ScipyLaw(self.law, self.y.shape))
