"""Finding where a noisy curve crosses its target, with a 95% interval.

Points that are proved to lie on one side of the target bracket the crossing. A Gaussian process is
fitted within the bracket, and the interval is the set of values at which it does not differ from
the target, as in Fieller's theorem. Each round puts its replications where the crossing may be.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from simstudy.numerics.arrays import FloatArray
from simstudy.search.evidence import Evidence, Reading, Stage, Strategy, divide_budget
from simstudy.search.space import Point, Range

# Shares of the budget, with the number of points.
SCAN, SCANNED = 0.08, 16
ROUNDS, IN_A_ROUND = (0.08, 0.14, 0.28, 0.42), 8
# In standard errors: how far from the target a point is proved to be on one side of it.
PROOF = 3.9
Z = 1.959964
# The gain in log likelihood at which a curve is taken to be rough, and the level for its teeth.
ROUGH, TEETH = 4.0, 0.01
FINE = 1001
# A bracket of whole numbers that is no wider than this has little more to tell.
SETTLED = 8
REACHED, SEVERAL, UNDECIDED = "reached", "crossed several times", "undecided"


class Solution(NamedTuple):
    """`value` is NaN unless one crossing was found. `shown` is the value that stands for it.

    An end of the interval is infinite where the crossing may lie beyond the range.
    """

    outcome: str
    shown: float
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def find_crossing(axis: Range, budget: int) -> Strategy[Solution | None]:
    """The solution, or None if the measure exists at fewer than two points of the scan."""
    seen: list[tuple[Point, Reading]] = []

    def measure(name: str, places: FloatArray, replications: int) -> Strategy[None]:
        points: list[Point] = [(axis.coordinate_at(place),) for place in places]
        seen.extend(zip(points, (yield Stage(name, points, replications)), strict=True))

    count, each = divide_budget(SCAN * budget, SCANNED)
    yield from measure("scan", np.linspace(0, 1, count), each)
    for number, share in enumerate(ROUNDS):
        if len((evidence := Evidence.pool(seen)).points) < 2:
            return None
        left = budget - sum(reading.replications for _, reading in seen)
        _, each = divide_budget(share * budget, IN_A_ROUND * (1 + number / 3))
        count = int(left * share / sum(ROUNDS[number:]) // each)
        places = _Curve(axis, evidence).choose_places(count, number)
        yield from measure(f"round {number + 1}", places, each)
    evidence = Evidence.pool(seen)
    return _Curve(axis, evidence).solve() if len(evidence.points) > 1 else None


class _Curve:
    """`sides` is 1 or -1 for a point that is proved to be above or below the target, and else 0.

    `brackets` are the pairs of such points between which the side changes.
    """

    def __init__(self, axis: Range, evidence: Evidence) -> None:
        self.axis, self.evidence = axis, evidence
        self.values = [value for (value,) in evidence.points]
        self.places = np.array([axis.place_of(value) for value in self.values])
        excess, usable = evidence.excess, evidence.usable
        # A point's own variance depends on its own luck, so as a weight it would bias the fit.
        near = np.argsort(np.abs(excess), kind="stable")[: max(len(excess) // 2, 2)]
        floor = (1e-9 * (np.abs(excess[np.isfinite(excess)]).max(initial=0) or 1)) ** 2
        variance = max(np.average(evidence.variance[near], weights=usable[near]), floor)
        errors = np.sqrt(np.maximum(evidence.variance, variance) / usable)
        self.sides = np.sign(excess) * (np.abs(excess) > PROOF * errors)
        self.noise = np.where(self.sides, errors**2, variance / usable)
        proved = np.flatnonzero(self.sides)
        turns = np.flatnonzero(np.diff(self.sides[proved]))
        self.brackets = list(zip(proved[turns], proved[turns + 1], strict=True))
        self.doubts = np.flatnonzero(self.sides == 0)
        # A crossing can lie only between these two points.
        self.first, self.last = 0, len(excess) - 1
        if self.brackets:
            self.first, self.last = self.brackets[0][0], self.brackets[-1][1]
        elif len(self.doubts):
            self.first, self.last = np.clip(self.doubts[[0, -1]] + [-1, 1], 0, self.last)
        # A bracket around one tooth of a saw would hide the others.
        close = np.flatnonzero(np.abs(excess) < PROOF * np.sqrt(variance / usable.min()))
        if len(close) > 2 and _has_teeth(excess[close], self.noise[close]):
            self.first, self.last = min(self.first, close[0]), max(self.last, close[-1])
        self.close = min([self.first, *close]) - 1, max([self.last, *close]) + 1

    def choose_places(self, count: int, number: int) -> FloatArray:
        """Where the next round goes. Its `number` shifts the places, so that they fill gaps."""
        if len(self.brackets) > 1 or not (self.brackets or len(self.doubts)):
            return self._spread(self.first, self.last, count, number)
        # Points beyond the bracket that are still in doubt may hide another crossing.
        doubts = self.doubts[(self.doubts < self.first) | (self.doubts > self.last)]
        doubts = doubts[np.argsort(self.evidence.usable[doubts], kind="stable")][: count // 4]
        others = self.places[doubts]
        if self.axis.is_whole and self.values[self.last] - self.values[self.first] <= SETTLED:
            # So steep a crossing may be one tooth of a saw, with others between the points tried.
            others = np.append(others, self._spread(*self.close, count // 2, number))
        return np.append(_Fit(self).likely_places(count - len(others)), others)

    def _spread(self, first: int, last: int, count: int, number: int) -> FloatArray:
        shares = (np.arange(count) + (0.5 + 0.382 * number) % 1) / count
        return np.interp(shares, [0, 1], self.places.take([first, last], mode="clip"))

    def solve(self) -> Solution:
        excess, values = self.evidence.excess, self.values
        nearest = values[np.argmin(np.abs(excess))]
        one_side = Solution("always above" if np.median(excess) > 0 else "always below", nearest)
        if len(self.brackets) > 1:
            low, high = values[self.brackets[0][0]], values[self.brackets[-1][1]]
            return Solution(SEVERAL, nearest, math.nan, low, high)
        if not (self.brackets or len(self.doubts)):
            return one_side
        fit = _Fit(self)
        inside = fit.find_interval()
        if not (self.brackets or len(inside)):
            return one_side
        start, stop = fit.grid[inside[[0, -1]] if len(inside) else [0, -1]]
        roots = fit.grid[fit.turns] + np.ptp(fit.grid) / (2 * FINE)
        root = np.median(roots) if len(roots) else (start + stop) / 2
        value, low, high = map(self._value_at, (root, start, stop))
        if start == fit.grid[0] and not self.sides[self.first]:
            low = -math.inf
        if stop == fit.grid[-1] and not self.sides[self.last]:
            high = math.inf
        if fit.is_saw or (len(roots) == 2 and not self.brackets and np.isfinite([low, high]).all()):
            return Solution(SEVERAL if fit.is_saw else UNDECIDED, value, math.nan, low, high)
        if np.isfinite([low, high]).all() and (self.brackets or len(roots) == 1):
            return Solution(REACHED, value, value, low, high)
        return Solution(UNDECIDED, value if len(roots) else nearest, math.nan, low, high)

    def _value_at(self, place: float) -> float:
        """For a whole key, the first value past the crossing."""
        value = self.axis.unscale(float(place))
        if self.axis.is_whole:
            value = max(math.ceil(value - 1e-9), self.values[self.first] + bool(self.brackets))
        return self.axis.round(value)


class _Fit:
    """The curve's `mean` and `se` on a fine `grid` over the bracket. It crosses after `turns`."""

    def __init__(self, curve: _Curve) -> None:
        first, last = curve.first, curve.last
        self.grid = np.linspace(curve.places[first], curve.places[last], FINE)
        self.mean, self.se, self.is_saw = np.zeros(FINE), np.ones(FINE), False
        taken = np.arange(max(first - 1, 0), min(last + 2, len(curve.places)))
        taken = taken[np.isfinite(curve.evidence.excess[taken])]
        # With no point inside the bracket, the crossing may be anywhere in it.
        if last - first > 1 and len(taken) > 2:
            excess = curve.evidence.excess[taken]
            noise = curve.noise[taken]
            is_rough = self._fit(curve.places[taken], excess, noise)
            self.is_saw = is_rough and _has_teeth(excess, noise)
        self.turns = np.flatnonzero(np.diff(self.mean > 0))

    def _fit(self, places: FloatArray, excess: FloatArray, noise: FloatArray) -> bool:
        """Returns whether the readings scatter about a smooth curve by more than their noise."""
        unit = math.sqrt(np.mean(excess**2 + noise))
        x, fine = ((each[:, None] - places[0]) / np.ptp(places) for each in (places, self.grid))
        smooth = kernels.ConstantKernel(4, (1, 1e3)) * kernels.Matern(1, (0.15, 4), nu=2.5)
        scatter = kernels.WhiteKernel(1e-3, (1e-10, 1))
        fits = [
            GaussianProcessRegressor(kernel, alpha=noise / unit**2 + 1e-10)
            for kernel in (smooth, smooth + scatter)
        ]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = fits[0].fit(x, excess / unit)
            misfit = ((excess - unit * fit.predict(x)) ** 2 / noise).sum()
            is_rough = misfit > len(excess) and (
                fits[1].fit(x, excess / unit).log_marginal_likelihood_value_
                > fit.log_marginal_likelihood_value_ + ROUGH
            )
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            mean, se = fits[int(is_rough)].predict(fine, return_std=True)
        self.mean, self.se = unit * mean, unit * np.maximum(se, 1e-6)
        return bool(is_rough)

    def likely_places(self, count: int) -> FloatArray:
        """Quantiles of a density that is somewhat wider than that of the crossing."""
        log_density = -0.5 * (self.mean / (2 * self.se)) ** 2 - np.log(self.se)
        mass = np.cumsum(special.softmax(log_density))
        return np.interp((np.arange(count) + 0.5) / count, mass, self.grid)

    def find_interval(self) -> np.ndarray:
        """The stretches of the grid around the crossings on which the curve may be at the target.

        A stretch without a crossing is merely little known, and counts only if there is no other.
        """
        is_close = np.abs(self.mean) <= Z * self.se
        is_close[self.turns] = is_close[self.turns + 1] = True
        stretches, _ = ndimage.label(is_close)
        is_kept = np.isin(stretches, stretches[self.turns]) if len(self.turns) else is_close
        return np.flatnonzero(is_kept)


def _has_teeth(excess: FloatArray, noise: FloatArray) -> bool:
    """Whether readings rise and fall by more than their noise, which a single jump does not."""
    fits = (optimize.isotonic_regression(sign * excess, weights=1 / noise) for sign in (1, -1))
    tails = (
        special.chdtrc(
            max(len(excess) - len(fit.weights), 1), ((sign * excess - fit.x) ** 2 / noise).sum()
        )
        for sign, fit in zip((1, -1), fits, strict=True)
    )
    return bool(max(tails) < TEETH)
