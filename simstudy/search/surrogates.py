"""Models of the readings so far, which rank the points that were tried and propose new ones."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from simstudy.numerics.arrays import FloatArray
from simstudy.search.evidence import Evidence, Reading
from simstudy.search.space import Axis, Choices, Point, places_of, point_at

Seen = Sequence[tuple[Point, Reading]]

# The Gaussian process sees this many of the latest points, since its cost is cubic in them.
MOST_FITTED = 200
# A score this far below the leaders' adds this share of the distance to its own error.
FOCUS = 0.5


class Surrogate(ABC):
    """The `points` that count, at their `places` in the unit cube, with standardised `scores`.

    A score is the excess less the usual standard error for its number of answers, so that a few
    cannot win by noise. Its own error would count against a point where the method is erratic.
    """

    # How many random points are looked at for each one that is proposed.
    candidates: int

    def __init__(self, axes: Sequence[Axis], seen: Seen, rng: np.random.Generator) -> None:
        self.axes, self.rng = axes, rng
        evidence = Evidence.pool(seen)
        if not evidence.points:
            # Further readings have disqualified every point, so those that counted alone stand.
            evidence = Evidence.pool(each for each in seen if Evidence.pool([each]).points)
        self.points, self.usable = evidence.points, evidence.usable
        self.places = self._place(self.points)
        self.holes = self._place(sorted({point for point, _ in seen} - set(self.points)))
        # A few answers may agree by chance, so no variance is taken to be below the usual one.
        usual = np.median(evidence.variance)
        self.scores, unit = _standardise(evidence.excess - np.sqrt(usual / self.usable))
        self.errors = np.sqrt(np.maximum(evidence.variance, usual) / self.usable) / unit
        self.order = np.argsort(-self._fit(), kind="stable")

    @abstractmethod
    def _fit(self) -> FloatArray:
        """Returns the smoothed score of each point."""

    @abstractmethod
    def _appraise(self, places: FloatArray) -> FloatArray:
        """How much each place is worth trying."""

    def ranked_points(self) -> list[Point]:
        return [self.points[at] for at in self.order]

    def propose(self, count: int, step: float, leaders: int) -> list[Point]:
        """Some leaders again, and near each leader the best-looking of several random points."""
        chosen = self._choose_leaders(min(leaders, count // 2), 1.5 * step)
        again = [self.points[at] for at in chosen[: count // 8]]
        wanted = count - len(again)
        shares = np.cumsum(1 / np.sqrt(np.arange(1, len(chosen) + 1)))
        owners = np.searchsorted(shares / shares[-1], (np.arange(wanted) + 0.5) / wanted)
        centres = self.places[chosen][owners]
        taken = self._choose_near(centres, step, self._appraise)
        # A model favours what has been tried, so some points are taken unseen.
        taken[::3] = self._perturb(centres[::3], step)
        return again + [point_at(self.axes, own) for own in taken]

    def _place(self, points: Sequence[Point]) -> FloatArray:
        return np.reshape([places_of(self.axes, each) for each in points], (-1, len(self.axes)))

    def _with_holes(self) -> tuple[FloatArray, FloatArray]:
        """Places and scores, with poor scores where nothing could be measured."""
        poor = np.full(len(self.holes), np.quantile(self.scores, 0.25))
        return np.vstack([self.places, self.holes]), np.append(self.scores, poor)

    def _choose_leaders(self, count: int, distance: float) -> list[int]:
        """The best points that are well apart, so that early rounds follow several basins."""
        leaders: list[int] = []
        rest = self.order
        while len(rest) and len(leaders) < count:
            leaders.append(rest[0])
            rest = rest[np.abs(self.places[rest] - self.places[rest[0]]).max(axis=1) > distance]
        return leaders

    def _choose_near(
        self, centres: FloatArray, step: float, worth: Callable[[FloatArray], FloatArray]
    ) -> FloatArray:
        near = self._perturb(np.repeat(centres, self.candidates, axis=0), step)
        best = worth(near).reshape(len(centres), self.candidates).argmax(axis=1)
        return near[self.candidates * np.arange(len(centres)) + best]

    def _perturb(self, places: FloatArray, step: float) -> FloatArray:
        rng, shape = self.rng, places.shape
        is_choice = np.array([isinstance(axis, Choices) for axis in self.axes])
        # Moving only some keys keeps a point in a narrow valley.
        places = places + step * rng.normal(size=shape) * (rng.random(shape) < 0.6)
        jumps = rng.random(shape) < np.where(is_choice, 0.25, 0.5 / len(self.axes))
        anywhere = np.where(is_choice, rng.random(shape), rng.uniform(-0.5, 1.5, shape))
        moved = np.clip(np.where(jumps, anywhere, places), 0, 1)
        # Between two choices there is nothing for a model to be unsure of.
        counts = np.array([len(axis.values) for axis in self.axes if isinstance(axis, Choices)])
        numbers = np.minimum(np.floor(moved[:, is_choice] * counts), counts - 1)
        moved[:, is_choice] = (numbers + 0.5) / counts
        return moved


class Trees(Surrogate):
    """Extremely randomised trees over the whole region. They suit choices, cliffs and holes."""

    candidates = 8

    def _fit(self) -> FloatArray:
        seed = int(self.rng.integers(2**31))
        weights = np.append(self.usable, np.full(len(self.holes), self.usable.min()))
        self._trees = ExtraTreesRegressor(16, min_samples_leaf=3, random_state=seed)
        self._trees.fit(*self._with_holes(), weights)
        return self.scores + 0.6 * self._appraise(self.places)

    def _appraise(self, places: FloatArray) -> FloatArray:
        return np.asarray(self._trees.predict(places))


class Process(Surrogate):
    """A Gaussian process over the latest points, which pools them to find the top of a basin.

    It learns a length scale for each key, starting from those of the `earlier` fit. What is too
    rough for it, such as the teeth of a binomial coverage, is credited to the single point.
    """

    candidates = 48

    def __init__(
        self, axes: Sequence[Axis], seen: Seen, rng: np.random.Generator, earlier: Surrogate
    ) -> None:
        self.kernel: kernels.Kernel = (
            earlier.kernel
            if isinstance(earlier, Process)
            else kernels.ConstantKernel(1, (0.05, 50)) * kernels.RBF([0.5] * len(axes), (0.03, 20))
            + kernels.WhiteKernel(0.01, (1e-4, 2))
        )
        latest = list(dict.fromkeys(point for point, _ in reversed(seen)))[:MOST_FITTED]
        kept = {*latest, *earlier.ranked_points()[:8]}
        super().__init__(axes, [each for each in seen if each[0] in kept], rng)

    def _fit(self) -> FloatArray:
        places, scores = self._with_holes()
        errors = np.append(self.errors, np.full(len(self.holes), np.median(self.errors)))
        # The fit is to be good near the top, whatever the shape of the slopes below.
        depths = np.maximum(np.quantile(scores, 0.9) - scores - 2 * errors, 0)
        centred = scores - np.median(scores)
        unit = np.sqrt(np.mean(centred**2)) or 1
        noise = (errors**2 + (FOCUS * depths) ** 2) / unit**2
        self._process = GaussianProcessRegressor(self.kernel, alpha=noise, optimizer=_tune_briefly)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.kernel = self._process.fit(places, centred / unit).kernel_
        # The posterior mean at the points themselves, their own roughness included.
        return np.asarray(centred / unit - noise * self._process.alpha_)[: len(self.points)]

    def _appraise(self, places: FloatArray) -> FloatArray:
        return np.asarray(np.add(*self._process.predict(places, return_std=True)))

    def find_peaks(self, count: int, step: float) -> list[Point]:
        """Where the fitted surface is highest near each of the leaders."""
        places, height = self.places[self._choose_leaders(count, step)], self._process.predict
        for _ in range(6):
            near = self._choose_near(places, step, height)
            places = np.where((height(near) > height(places))[:, None], near, places)
        return [point_at(self.axes, own) for own in places]


def _tune_briefly(
    loss: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray, bounds: FloatArray
) -> tuple[FloatArray, float]:
    """Each fit goes on from the last one, so a few steps will do."""
    best = optimize.minimize(
        loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"maxfun": 12}
    )
    return best.x, best.fun


def _standardise(scores: FloatArray) -> tuple[FloatArray, float]:
    """From 0 to 1, with infinite scores well beyond the finite ones, and the unit of that scale."""
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    unit = high - low or 1.0
    return np.clip((scores - low) / unit, -1, 2), unit
