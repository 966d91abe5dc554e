"""What a search asks for, and what it has learnt so far."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.search.space import Point

T = TypeVar("T")
# A point counts only if this share of its replications, and this many, gave the measure.
LEAST_SHARE, LEAST_COUNT = 0.1, 4


class Stage(NamedTuple):
    """New replications at each of some points. A point that is listed twice gets twice as many."""

    name: str
    points: list[Point]
    replications: int


class Reading(NamedTuple):
    """The `excess` is how bad the measure is, or how far above its target.

    It rests on the `usable` ones of the replications.
    """

    excess: float
    se: float
    usable: int
    replications: int


# It yields stages, is sent a reading for each of their points, and returns its answer.
Strategy = Generator[Stage, list[Reading], T]


@dataclass(frozen=True)
class Evidence:
    """The pooled readings of the points that count. `variance` is that of one replication."""

    points: list[Point]
    excess: FloatArray
    variance: FloatArray
    usable: FloatArray

    @classmethod
    def pool(cls, readings: Iterable[tuple[Point, Reading]]) -> "Evidence":
        """The points are in increasing order."""
        sums: dict[Point, FloatArray] = {}
        for point, (excess, se, usable, replications) in readings:
            own = sums.setdefault(point, np.zeros(4))
            own[3] += replications
            if usable and not math.isnan(excess):
                variance = se**2 * usable if math.isfinite(se) else 0.0
                own[:3] += usable * excess, usable * variance, usable
        points = sorted(p for p, own in sums.items() if is_enough(own[2], own[3]))
        excess, variance, usable, _ = np.reshape([sums[point] for point in points], (-1, 4)).T
        return cls(points, excess / usable, variance / usable, usable)


def is_enough(usable: float, replications: float) -> bool:
    return usable >= max(LEAST_SHARE * replications, LEAST_COUNT)


def divide_budget(budget: float, points: float) -> tuple[int, int]:
    """About so many points, and the replications of each.

    These are a power of two where that is possible, since batches are computed in such blocks.
    """
    each = 2 ** max(round(math.log2(max(budget / points, 1))), 4)
    return int(budget // each), each
