"""Finding the worst point: a space-filling scan, rounds of shrinking proposals, and a play-off."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import qmc

from simstudy.search.evidence import Evidence, Reading, Stage, Strategy, divide_budget
from simstudy.search.space import Axis, Choices, Point, point_at
from simstudy.search.surrogates import Process, Surrogate, Trees

# Shares of the budget. The rest is for the profiles.
SCAN, SECOND_LOOK, ROUNDS, PLAY_OFF = 0.2, 0.07, 0.48, 0.1
MOST_SCANNED, MOST_IN_A_ROUND = 1024, 96
# For each round, the standard deviation of a proposal as a share of each range, and how many points
# it goes on from. Trees guide the early rounds, and a Gaussian process the late ones.
EARLY = ((0.18, 16), (0.13, 8), (0.1, 6), (0.07, 4))
LATE = ((0.1, 6), (0.08, 6), (0.06, 4), (0.05, 4))
FINALISTS = 8, 3
# The worst case is often at an end of a range, so each end gets this share of the scan.
AT_EACH_END = 0.06
PROFILE_POINTS = 9


def hunt(axes: Sequence[Axis], budget: int, rng: np.random.Generator) -> Strategy[Point | None]:
    """The point whose excess seems greatest, or None if the scan could measure none."""
    seen: list[tuple[Point, Reading]] = []

    def measure(name: str, points: list[Point], replications: int) -> Strategy[None]:
        seen.extend(zip(points, (yield Stage(name, points, replications)), strict=True))

    # Only many points can meet a narrow basin, so they get few replications and then a second look.
    share = SCAN * budget
    count, each = divide_budget(share, min(5 * math.sqrt(share), MOST_SCANNED))
    yield from measure("scan", _scan(axes, count, rng), each)
    if not Evidence.pool(seen).points:
        return None
    model: Surrogate = Trees(axes, seen, rng)
    count, each = divide_budget(SECOND_LOOK * budget, min(count / 8, len(model.points)))
    yield from measure("second look", model.ranked_points()[:count], each)
    share = ROUNDS * budget / len(EARLY + LATE)
    count, each = divide_budget(share, min(0.45 * math.sqrt(share), MOST_IN_A_ROUND))
    for number, (step, leaders) in enumerate(EARLY + LATE, 1):
        model = Trees(axes, seen, rng) if number <= len(EARLY) else Process(axes, seen, rng, model)
        yield from measure(f"round {number}", model.propose(count, step, leaders), each)
    model = Process(axes, seen, rng, model)
    peaks = model.find_peaks(FINALISTS[0] // 2, 0.04)
    finalists = list(dict.fromkeys(peaks + model.ranked_points()))
    for number, count in enumerate(FINALISTS, 1):
        each = max(int(PLAY_OFF * budget / len(FINALISTS) / count), 1)
        yield from measure(f"play-off {number}", finalists[:count], each)
        model = Process(axes, seen, rng, model)
        ranked = model.ranked_points()
        finalists = [point for point in ranked if point in finalists[:count]] or ranked
    yield _profile(axes, finalists[0], (1 - SCAN - SECOND_LOOK - ROUNDS - PLAY_OFF) * budget)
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
