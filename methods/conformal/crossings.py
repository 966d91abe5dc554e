"""The ends of a full conformal set when the refitted residuals are piecewise linear in y."""

from collections.abc import Sequence

import numpy as np

from simstudy.answers.sets import Gaps
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

# Two residuals whose slopes differ by less than this are parallel. Otherwise rounding would make
# tied residuals cross somewhere far out, and bound a set that is not bounded.
PARALLEL = 1e-10
# Rounding builds up along a path, so the tolerance for ties grows by this share of its length.
DRIFT = 1e-11


@compiled
def crossings(
    knots: FloatArray,
    values: FloatArray,
    slopes: FloatArray,
    weights: FloatArray,
    threshold: float,
    tie: float,
) -> FloatArray:
    """The t >= 0 at which the trial value leaves the set, enters it again, leaves it, and so on.

    From `knots[k]` to `knots[k + 1]` the residuals are `values[k] + slopes[k] * (t - knots[k])`.
    The last is the test point's, which starts at zero and grows. It beats a row whose absolute
    residual is smaller by more than `tie`, and is out once the rows beaten weigh `threshold`.
    """
    n = len(weights)
    places, changes = np.empty(2 * n + 1), np.empty(2 * n + 1)
    ends = np.empty(len(values) * (2 * n + 1))
    found = 0
    for k in range(len(values)):
        width = knots[k + 1] - knots[k]
        if not width > 0:
            continue
        own, own_slope = values[k, n] - tie - DRIFT * knots[k], slopes[k, n]
        places[0], changes[0], events, throughout = 0.0, 0.0, 1, 0.0
        for i in range(n):
            start, stop = _positive(own - values[k, i], own_slope - slopes[k, i], 0.0, width)
            start, stop = _positive(own + values[k, i], own_slope + slopes[k, i], start, stop)
            if start >= stop:
                continue
            if start == 0 and stop == width:
                throughout += weights[i]
                continue
            places[events], changes[events] = start, weights[i]
            events += 1
            if stop < width:
                places[events], changes[events] = stop, -weights[i]
                events += 1
        if throughout >= threshold:
            events = 1
        order, beaten = np.argsort(places[:events]), throughout
        for turn in range(events):
            place = places[order[turn]]
            beaten += changes[order[turn]]
            settled = turn + 1 == events or places[order[turn + 1]] > place
            if settled and (beaten >= threshold) != (found % 2 == 1):
                ends[found] = knots[k] + place
                found += 1
    return ends[:found]


@compiled
def _positive(value: float, slope: float, start: float, stop: float) -> tuple[float, float]:
    """The part of (start, stop) on which value + slope * t is positive."""
    if slope > PARALLEL:
        return max(start, -value / slope), stop
    if slope < -PARALLEL:
        return start, min(stop, -value / slope)
    return start, stop if value > 0 else start


def both_ways(centre: float, down: FloatArray, up: FloatArray) -> list[float]:
    """All ends of a set in order, from the distances of its crossings below and above `centre`."""
    below = [centre - t for t in down.tolist()] + [-np.inf] * (1 - len(down) % 2)
    above = [centre + t for t in up.tolist()] + [np.inf] * (1 - len(up) % 2)
    return below[::-1] + above


def join(
    sets: Sequence[Sequence[float]], points: Sequence[int]
) -> tuple[list[float], list[float], Gaps | None]:
    """The lower ends, upper ends and gaps of the sets of `points`, each given by all its ends."""
    gaps = [
        (point, ends[k], ends[k + 1])
        for point, ends in zip(points, sets, strict=True)
        for k in range(1, len(ends) - 1, 2)
    ]
    lower, upper = [ends[0] for ends in sets], [ends[-1] for ends in sets]
    return lower, upper, Gaps(*map(np.array, zip(*gaps, strict=True))) if gaps else None
