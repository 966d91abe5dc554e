"""The truth that prediction sets are scored against."""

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
    """Test point i belongs to group `index[i]`, which is drawn at `labels[index[i]]`."""

    index: IntArray
    labels: ArrayLike

    @classmethod
    def bins(cls, x: FloatArray, low: float, high: float, count: int = 20) -> "Groups":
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
    """The test points' outcomes.

    With a `law`, each point's coverage is computed from it instead of counted. Give one only if
    the test noise is independent of everything the methods see; a law that the counted hits
    refute is an error. Each entry of `groups` adds a curve of coverage and one of length.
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
