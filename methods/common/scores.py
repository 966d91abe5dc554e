"""Conformity scores. Each is fitted to the training rows and gives a band to be widened.

Every score here is max((lower - y) / lower_scale, (y - upper) / upper_scale), so the outcomes
that score at most q are the interval [lower - q lower_scale, upper + q upper_scale].
"""

from __future__ import annotations

from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.errors import require_known
from simstudy.numerics.arrays import EPSILON, FloatArray
from simstudy.numerics.features import Features

from ..learners.base import LearnerLike, Model, Task, fit_any, predict
from ..learners.fitting import as_learner, fit, fit_quantiles
from .defaults import SCALE_LEARNER

QuantileVariant = Literal["plain", "r", "m"]
ScoreName = Literal["absolute", "locally_weighted", "cqr", "cqr_r", "cqr_m"]
Points = tuple[Features, ...]

FLOOR_SHARE = 0.1
DIVISOR_SHARE = 1e-6
# Without training rows there is no unit to go by, and this only keeps a divisor from being zero.
LEAST_DIVISOR = 1e-100


class Band(NamedTuple):
    """An uncalibrated band at some points. A missing side is infinite.

    `prediction` is the point prediction, if the score has one.
    """

    lower: FloatArray
    upper: FloatArray
    lower_scale: FloatArray | float = 1.0
    upper_scale: FloatArray | float = 1.0
    prediction: FloatArray | None = None

    def scores(self, y: FloatArray) -> FloatArray:
        """How far each outcome lies outside the band, in units of that side's scale."""
        return np.maximum((self.lower - y) / self.lower_scale, (y - self.upper) / self.upper_scale)

    def score_at(self, point: int, y: float) -> float:
        """The score of one point."""
        edges = self[:4]
        lower, upper, below, above = (v[point] if isinstance(v, np.ndarray) else v for v in edges)
        return max((lower - y) / below, (y - upper) / above)

    def widened(self, quantile: FloatArray | float) -> tuple[FloatArray, FloatArray]:
        """The ends of the outcomes that score at most `quantile`."""
        below = _reach(self.lower, quantile * self.lower_scale)
        if self.upper is self.lower and self.upper_scale is self.lower_scale:
            return self.lower - below, self.upper + below
        return self.lower - below, self.upper + _reach(self.upper, quantile * self.upper_scale)


def _reach(edge: FloatArray, distance: FloatArray | float) -> FloatArray:
    # Rounded outwards: edge + (y - edge) can fall short of y, and with discrete outcomes that
    # would lose the whole atom that ties with the quantile.
    return distance + 2 * EPSILON * (np.abs(edge) + abs(distance))


class Score(Protocol):
    @property
    def needs_rows(self) -> bool:
        """Whether anything remains to be fitted."""

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        """Fit to the training rows X and y, and give the band at each matrix of points in `at`."""


class _OfLearner:
    """A score that is made of one learner's predictions."""

    def __init__(self, learner: LearnerLike, task: Task) -> None:
        self.learner = as_learner(learner, task)

    @property
    def needs_rows(self) -> bool:
        return self.learner.needs_rows


class Absolute(_OfLearner):
    """The conformity score ``|y - mu(x)|``, which gives intervals of one length.

    Parameters
    ----------
    learner : Learner or estimator
        The regressor that fits mu.

    Examples
    --------
    >>> from simstudy.methods.learners import Ridge
    >>> score = Absolute(Ridge())
    """

    def __init__(self, learner: LearnerLike) -> None:
        super().__init__(learner, "regressor")

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        mean = fit(self.learner, X, y, seed, role)
        centres = [predict(mean, points) for points in at]
        return [Band(centre, centre, prediction=centre) for centre in centres]


class LocallyScaled(_OfLearner):
    """The conformity score ``|y - mu(x)| / max(rho(x), floor)``, which follows the spread.

    Parameters
    ----------
    learner : Learner or estimator
        The regressor that fits mu.
    scale_learner : Learner or estimator, optional
        Fits rho to the absolute training residuals. The default is `learner` or, if that is
        pretrained, boosted trees.
    floor : float, optional
        The least scale. The default is a tenth of the mean absolute residual.

    Examples
    --------
    >>> from simstudy.methods.learners import Ridge, Spline
    >>> score = LocallyScaled(Ridge(), scale_learner=Spline())
    """

    def __init__(
        self,
        learner: LearnerLike,
        scale_learner: LearnerLike | None = None,
        floor: float | None = None,
    ) -> None:
        if floor is not None and not 0 < floor < np.inf:
            raise ValueError(f"the scale's floor must be positive and finite, not {floor!r}")
        super().__init__(learner, "regressor")
        default = self.learner if self.learner.needs_rows else SCALE_LEARNER
        self.scale_learner = default if scale_learner is None else as_learner(scale_learner)
        self.floor = floor

    @property
    def needs_rows(self) -> bool:
        return self.learner.needs_rows or self.scale_learner.needs_rows

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        mean = fit(self.learner, X, y, seed, role)
        residuals = absolute_residuals(mean, X, y)
        spread = fit_any(self.scale_learner, X, residuals, seed, f"{role}/scale")
        floor = self.floor or ((FLOOR_SHARE * residuals.mean() or 1.0) if len(y) else 0.0)
        bands = []
        for points in at:
            centre, scale = predict(mean, points), np.maximum(predict(spread, points), floor)
            if not (floor or scale.all()):
                raise ValueError("the pretrained scale is not always positive; give a scale_floor")
            bands.append(Band(centre, centre, scale, scale, centre))
        return bands


@shared
def absolute_residuals(model: Model, X: Features, y: FloatArray) -> FloatArray:
    return np.abs(y - predict(model, X))


class Quantiles(_OfLearner):
    """The conformity score of conformalized quantile regression, ``max(lo - y, y - hi)``.

    Parameters
    ----------
    learner : Learner, estimator or ByLevel
        Fits the quantiles at alpha / 2 and 1 - alpha / 2, which are sorted at each point.
    variant : {"plain", "r", "m"}
        ``r`` scales the score by hi - lo, and ``m`` each side by its distance from the median.

    Examples
    --------
    >>> from simstudy.methods.learners import LinearQuantiles
    >>> score = Quantiles(LinearQuantiles(), variant="r")
    """

    def __init__(self, learner: LearnerLike, variant: QuantileVariant = "plain") -> None:
        require_known("variant", variant, among=get_args(QuantileVariant))
        super().__init__(learner, "quantile regressor")
        self.variant = variant

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        levels = (alpha / 2, *([0.5] if self.variant == "m" else []), 1 - alpha / 2)
        # In the outcome's own units, so that rescaling the data rescales the intervals.
        least = DIVISOR_SHARE * float(y.std() or 1.0) if len(y) else LEAST_DIVISOR
        quantiles = fit_quantiles(self.learner, X, y, levels, seed, role)
        return [self._band(np.sort(quantiles(points), axis=0), least) for points in at]

    def _band(self, quantiles: FloatArray, least: float) -> Band:
        lower, upper = quantiles[0], quantiles[-1]
        middle = quantiles[1] if self.variant == "m" else (lower + upper) / 2
        if self.variant == "plain":
            return Band(lower, upper, prediction=middle)
        widths = np.diff(quantiles, axis=0) + least
        return Band(lower, upper, widths[0], widths[-1], middle)


class OneSided(_OfLearner):
    """The conformity score for a one-sided bound.

    Parameters
    ----------
    learner : Learner, estimator or ByLevel
        Fits the quantile q.
    side : {"lower", "upper"}
        A lower bound has the score q(x) - y, with q at alpha. An upper bound has y - q(x), with q
        at 1 - alpha.

    Examples
    --------
    >>> from simstudy.methods.learners import LinearQuantiles
    >>> x = np.linspace(0, 1, 100)
    >>> score = OneSided(LinearQuantiles(), side="lower")
    >>> sets = weighted_conformal(x, x**2, [0.5], weights=x, test_weights=[0.5], score=score, rng=1)
    >>> sets.upper
    array([inf])
    """

    def __init__(self, learner: LearnerLike, side: Literal["lower", "upper"] = "lower") -> None:
        require_known("side", side, among=("lower", "upper"))
        super().__init__(learner, "quantile regressor")
        self.side = side

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        levels = (alpha if self.side == "lower" else 1 - alpha,)
        quantiles = fit_quantiles(self.learner, X, y, levels, seed, role)
        edges = [quantiles(points)[0] for points in at]
        if self.side == "lower":
            return [Band(edge, np.full(len(edge), np.inf), prediction=edge) for edge in edges]
        return [Band(np.full(len(edge), -np.inf), edge, prediction=edge) for edge in edges]


def named_score(name: ScoreName, learner: LearnerLike, quantile_learner: LearnerLike) -> Score:
    """The score of the method with this name, on whichever of the two learners it needs."""
    require_known("score", name, among=get_args(ScoreName))
    if name == "absolute":
        return Absolute(learner)
    if name == "locally_weighted":
        return LocallyScaled(learner)
    return Quantiles(
        quantile_learner, "plain" if name == "cqr" else "r" if name == "cqr_r" else "m"
    )
