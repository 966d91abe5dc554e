"""Full conformal sets with no grid, for least squares, ridge and the LASSO.

In each function a trial outcome is out when the training rows whose absolute residuals it beats,
after the refit, weigh at least that test point's threshold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.answers.sets import Gaps
from simstudy.contracts.data import Prediction
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray
from simstudy.numerics.compiled import compiled
from simstudy.numerics.features import as_numbers

from ..lasso.line import follow_line
from ..learners.base import predict
from ..learners.lasso import Lasso
from ..learners.linear import LinearModel, centre_data
from .contenders import Rank, WeightedRank, blocks, contests, norms
from .hat import Hat, triangle

Sets = tuple[FloatArray, FloatArray, Gaps | None]

# Below this |w_i(x)|, each row accepts one interval around the prediction.
NESTED = 1 - 1e-6
# Two residuals whose slopes differ by less than this are parallel. Otherwise rounding would make
# tied residuals cross somewhere far out, and bound a set that is not bounded.
PARALLEL = 1e-10
# Rounding builds up along a path, so the tolerance for ties grows by this share of its length.
DRIFT = 1e-11


class LinearRefits(NamedTuple):
    """Refitting with (x, y) leaves it u = (y - centre) / gain, and row i e_i - w_i(x) u."""

    fit: Hat
    centre: FloatArray
    coordinates: FloatArray
    gain: FloatArray

    def residuals(self, point: int, y: float) -> tuple[FloatArray, float]:
        """The absolute residuals of the training rows and of the test point."""
        own = (y - self.centre[point]) / self.gain[point]
        return np.abs(self.fit.residuals - own * (self.fit.basis @ self.coordinates[point])), abs(
            own
        )


@shared
def linear_refits(fit: Hat, X_test: FloatArray) -> LinearRefits:
    centre, coordinates = fit.locate(X_test)
    return LinearRefits(fit, centre, coordinates, fit.gain(X_test, coordinates))


def linear_sets(
    refits: LinearRefits, weights: FloatArray, thresholds: FloatArray, tie: float, rank: int | None
) -> Sets:
    """`rank` is the number of rows that make the threshold, if the weights are all equal."""
    fit, centre, coordinates, gain = refits
    lower, upper = np.full(len(centre), -np.inf), np.full(len(centre), np.inf)
    # A point that the refit interpolates beats no row, whatever its outcome.
    waiting = (gain < np.inf) & (thresholds <= weights.sum())
    nested = waiting & _nested(fit, coordinates)
    wanted = Rank(rank) if rank else WeightedRank(weights, thresholds[nested])
    if nested.any():
        down, up = _nested_ends(fit, coordinates[nested], wanted) * gain[nested] + tie
        lower[nested], upper[nested] = centre[nested] - down, centre[nested] + up
    points, gaps = np.flatnonzero(waiting & ~nested).tolist(), None
    if points:
        sets = [_sweep(refits, j, weights, thresholds[j], tie) for j in points]
        lower[points], upper[points], gaps = join(sets, points)
    return lower, upper, gaps


def _sweep(
    refits: LinearRefits, point: int, weights: FloatArray, threshold: float, tie: float
) -> list[float]:
    """All ends of one set, which may have gaps or be unbounded."""
    fit, gain = refits.fit, refits.gain[point]
    knots, values = np.array([0, np.inf]), np.append(fit.residuals, 0)[None]
    pull = fit.basis @ refits.coordinates[point]
    down, up = (
        gain
        * find_crossings(knots, values, np.append(slopes, 1)[None], weights, threshold, tie / gain)
        for slopes in (pull, -pull)
    )
    return both_ways(refits.centre[point], down, up)


def _nested(fit: Hat, coordinates: FloatArray) -> BoolArray:
    """The points at which every |w_i(x)| is below 1, by Cauchy-Schwarz where that is enough."""
    nested = norms(coordinates) * norms(fit.basis).max() < NESTED
    unsure = np.flatnonzero(~nested)
    for block in blocks(len(unsure), len(fit.basis)):
        points = unsure[block]
        nested[points] = np.abs(coordinates[points] @ fit.basis.T).max(axis=1) < NESTED
    return nested


def _nested_ends(fit: Hat, coordinates: FloatArray, rank: Rank | WeightedRank) -> FloatArray:
    """Row i accepts u from -|e_i| / (1 - g_i) to |e_i| / (1 + g_i), where g_i = sign(e_i) w_i."""
    residuals, lever = np.abs(fit.residuals), norms(fit.basis)
    signed = fit.basis * np.sign(fit.residuals)[:, None]

    def bounds(size: float) -> tuple[FloatArray, FloatArray]:
        reach = np.minimum(size * lever, NESTED)
        return residuals / (1 + reach), residuals / (1 - reach)

    ends = np.empty((2, len(coordinates)))
    for points, rows, place in contests(norms(coordinates), bounds, len(residuals), rank):
        table, contenders = coordinates[points] @ signed[rows].T, residuals[rows]
        ends[0, points] = place.select(contenders / (1 - table))
        ends[1, points] = place.select(contenders / (1 + table))
    return ends


def lasso_sets(
    learner: Lasso,
    model: LinearModel,
    data: Prediction,
    weights: FloatArray,
    thresholds: FloatArray,
    tie: float,
) -> Sets:
    """Follow the solution as the trial outcome moves from the prediction to either infinity.

    At the prediction the new row changes nothing, so the path starts from `model` (Lei, 2019). With
    an intercept, the row adds n / (n + 1) d d' to the centred Gram matrix, where d = x - means.
    """
    X, y, X_test = as_numbers(data.features), data.y, as_numbers(data.features_test)
    n, p = X.shape
    Z, means, mean = centre_data(learner.intercept, X, y)
    start, penalties = model.coefficients.copy(), np.full(p, float(learner.penalty))
    residuals = np.append(y - mean - Z @ start, 0)
    score, absorbed = residuals[:n] @ Z, learner.intercept / (n + 1)
    root = triangle(Z)
    columns = np.empty((p, len(root) + 1))
    columns[:, :-1] = root.T
    design, unit = np.empty((n + 1, p)), np.append(np.zeros(n), 1) - absorbed
    sets = []
    for d, centre, threshold in zip(
        X_test - means, predict(model, X_test), thresholds, strict=True
    ):
        columns[:, -1] = np.sqrt(1 - absorbed) * d
        design[:n], design[n] = Z - absorbed * d, (1 - absorbed) * d
        halves = []
        for sign in (-1.0, 1.0):
            knots, coefs, rates = follow_line(
                columns, score, sign * design[n], penalties, start, np.inf
            )
            values = sign * (residuals - (coefs - start) @ design.T) + knots[:-1, None] * unit
            slopes = unit - sign * rates @ design.T
            halves.append(find_crossings(knots, values, slopes, weights, threshold, tie))
        sets.append(both_ways(centre, *halves))
    lower, upper, gaps = join(sets, range(len(sets)))
    return np.array(lower), np.array(upper), gaps


@compiled
def find_crossings(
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
