"""Finding the worst point: a space-filling scan, rounds of shrinking proposals, and a play-off."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import qmc
from sklearn.ensemble import ExtraTreesRegressor

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.search.evidence import Evidence, Reading, Stage, Strategy, divide_budget
from simstudy.search.space import Axis, Choices, Point, places_of, point_at

# Shares of the budget. The rest is for the profiles.
SCAN, ROUNDS, PLAY_OFF = 0.27, 0.46, 0.12
MOST_SCANNED, MOST_IN_A_ROUND = 1024, 96
# The standard deviation of a proposal in each round, as a share of each range.
STEPS = np.geomspace(0.18, 0.04, 8)
# How many points each round and each play-off goes on from.
LEADERS, FINALISTS = (12, 8, 6, 4, 3, 3, 2, 2), (8, 3)
CANDIDATES = 8
# The worst case is often at an end of a range, so each end gets this share of the scan.
AT_EACH_END = 0.06
PROFILE_POINTS = 9


def hunt(axes: Sequence[Axis], budget: int, rng: np.random.Generator) -> Strategy[Point | None]:
    """The point whose excess seems greatest, or None if the scan could measure none."""
    seen: list[tuple[Point, Reading]] = []

    def measure(name: str, points: list[Point], replications: int) -> Strategy[None]:
        seen.extend(zip(points, (yield Stage(name, points, replications)), strict=True))

    share = SCAN * budget
    count, each = divide_budget(share, min(1.4 * math.sqrt(share), MOST_SCANNED))
    yield from measure("scan", _scan(axes, count, rng), each)
    if not Evidence.pool(seen).points:
        return None
    share = ROUNDS * budget / len(STEPS)
    count, each = divide_budget(share, min(0.45 * math.sqrt(share), MOST_IN_A_ROUND))
    for number, (step, leaders) in enumerate(zip(STEPS, LEADERS, strict=True), 1):
        points = _Surrogate(axes, seen, rng).propose(count, step, min(leaders, count // 2))
        yield from measure(f"round {number}", points, each)
    finalists = _Surrogate(axes, seen, rng).ranked_points()
    start = len(seen)
    for number, count in enumerate(FINALISTS, 1):
        each = max(int(PLAY_OFF * budget / len(FINALISTS) / count), 1)
        yield from measure(f"play-off {number}", finalists[:count], each)
        # Earlier readings of the finalists flatter them, by amounts that differ.
        fresh = Evidence.pool(seen[start:])
        ranked = [fresh.points[at] for at in np.argsort(-_discount(fresh), kind="stable")]
        finalists = [point for point in ranked if point in finalists[:count]] or finalists
    yield _profile(axes, finalists[0], (1 - SCAN - ROUNDS - PLAY_OFF) * budget)
    return finalists[0]


def _scan(axes: Sequence[Axis], count: int, rng: np.random.Generator) -> list[Point]:
    places = qmc.Sobol(len(axes), seed=rng).random_base2(math.ceil(math.log2(count)))[:count]
    margin = np.array([0 if isinstance(axis, Choices) else AT_EACH_END for axis in axes])
    return [point_at(axes, own) for own in (places - margin) / (1 - 2 * margin)]


def _profile(axes: Sequence[Axis], point: Point, budget: float) -> Stage:
    """Each key in turn over its whole range, with the others held at `point`."""
    count = int(np.clip(budget / len(axes) / 40, 3, 2 * PROFILE_POINTS / min(len(axes), 2)))
    points = [
        (*point[:at], coordinate, *point[at + 1 :])
        for at, axis in enumerate(axes)
        for coordinate in axis.spread(count)
    ]
    most = sum(len(axis.spread(count)) for axis in axes)
    others = [each for each in points if each != point]
    return Stage("profiles", others, max(int(budget / most), 1))


def _discount(evidence: Evidence) -> FloatArray:
    """Each excess less its standard error, so that a point with few answers cannot win by noise."""
    if not evidence.points:
        return evidence.excess
    # A few answers may agree by chance, so no variance is taken to be below the usual one.
    variance = np.maximum(evidence.variance, np.median(evidence.variance))
    return evidence.excess - np.sqrt(variance / evidence.usable)


class _Surrogate:
    """Extremely randomised trees smooth the readings. They suit choices, cliffs and holes alike."""

    def __init__(
        self, axes: Sequence[Axis], seen: list[tuple[Point, Reading]], rng: np.random.Generator
    ) -> None:
        self.axes, self.rng = axes, rng
        evidence = Evidence.pool(seen)
        if not evidence.points:
            # Further readings have disqualified every point, so those that counted alone stand.
            evidence = Evidence.pool(each for each in seen if Evidence.pool([each]).points)
        self.points = evidence.points
        self.places = np.array([places_of(axes, point) for point in self.points])
        scores = _standardise(_discount(evidence))
        # Where nothing could be measured there is nothing to gain.
        holes = sorted({point for point, _ in seen} - set(self.points))
        self.trees = ExtraTreesRegressor(
            16, min_samples_leaf=3, random_state=int(rng.integers(2**31))
        ).fit(
            [*self.places, *(places_of(axes, point) for point in holes)],
            np.append(scores, np.full(len(holes), np.quantile(scores, 0.25))),
            np.append(evidence.usable, np.full(len(holes), evidence.usable.min())),
        )
        smoothed = scores + 0.6 * self.trees.predict(self.places)
        self.order: IntArray = np.argsort(-smoothed, kind="stable")

    def ranked_points(self) -> list[Point]:
        return [self.points[at] for at in self.order]

    def propose(self, count: int, step: float, leaders: int) -> list[Point]:
        """Some leaders again, and near each leader the best-looking of several random points."""
        chosen = self._choose_leaders(leaders, 1.5 * step)
        again = [self.points[at] for at in chosen[: count // 8]]
        wanted = count - len(again)
        shares = np.cumsum(1 / np.sqrt(np.arange(1, len(chosen) + 1)))
        owners = np.searchsorted(shares / shares[-1], (np.arange(wanted) + 0.5) / wanted)
        centres = np.repeat(self.places[chosen][owners], CANDIDATES, axis=0)
        candidates = self._perturb(centres, step)
        looks = self.trees.predict(candidates).reshape(wanted, CANDIDATES)
        # The trees favour what has been tried, so some points are taken unseen.
        best = np.where(np.arange(wanted) % 3, looks.argmax(axis=1), 0)
        taken = candidates[CANDIDATES * np.arange(wanted) + best]
        return again + [point_at(self.axes, own) for own in taken]

    def _choose_leaders(self, count: int, distance: float) -> list[int]:
        """The best points that are well apart, so that early rounds follow several basins."""
        leaders: list[int] = []
        rest = self.order
        while len(rest) and len(leaders) < count:
            leaders.append(rest[0])
            rest = rest[np.abs(self.places[rest] - self.places[rest[0]]).max(axis=1) > distance]
        return leaders

    def _perturb(self, places: FloatArray, step: float) -> FloatArray:
        rng, shape = self.rng, places.shape
        is_choice = np.array([isinstance(axis, Choices) for axis in self.axes])
        # Moving only some keys keeps a point in a narrow valley.
        places = places + step * rng.normal(size=shape) * (rng.random(shape) < 0.6) * ~is_choice
        jumps = rng.random(shape) < np.where(is_choice, 0.25, 0.5 / len(self.axes))
        anywhere = np.where(is_choice, rng.random(shape), rng.uniform(-0.5, 1.5, shape))
        return np.clip(np.where(jumps, anywhere, places), 0, 1)


def _standardise(scores: FloatArray) -> FloatArray:
    """From 0 to 1, with infinite scores well beyond the finite ones."""
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    return np.clip((scores - low) / (high - low or 1), -1, 2)
