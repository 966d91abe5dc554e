"""Full conformal sets for any learner, by refitting on a grid and bisecting where it changes."""

from dataclasses import dataclass

import numpy as np

from simstudy.contracts.data import Prediction
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import stack_rows

from ..learners.base import Learner, check_predictions, fit_any, predict, read_for
from .full_exact import Sets, join

# The grid reaches this many times the range of the outcomes to either side of the prediction.
REACH = 100.0
# Residuals below this share of that range are the rounding of a fit that interpolates. They say
# nothing of the width of the set, so the grid then takes its spacing from FALLBACK_SCALE.
INTERPOLATES = 1e-9
FALLBACK_SCALE = 1e-3


@dataclass(frozen=True, slots=True)
class Refits:
    """Refits with one more row.

    The rows are shuffled, in the same way for every trial outcome. That keeps the guarantee for a
    learner that depends on their order, as one does that validates on the last rows.
    """

    learner: Learner
    data: Prediction
    seed: int

    def residuals(self, point: int, y: float) -> tuple[FloatArray, float]:
        """The absolute residuals of the training rows and of the test point."""
        data = self.data
        order = stream(self.seed, "full order").permutation(len(data.y) + 1)
        X = stack_rows(data.features, data.features_test[point : point + 1])[order]
        outcomes = np.append(data.y, y)[order]
        model = fit_any(self.learner, X, outcomes, self.seed, "full")
        residuals = np.empty(len(order))
        residuals[order] = check_predictions(np.abs(outcomes - model.predict(read_for(model, X))))
        if residuals.max() <= INTERPOLATES * np.ptp(outcomes):
            residuals[:] = 0
        return residuals[:-1], residuals[-1]

    def beaten(self, point: int, y: float, weights: FloatArray | None, tie: float) -> float:
        """The weight, or the number, of training rows with a smaller residual than (x, y)."""
        others, own = self.residuals(point, y)
        smaller = others + tie < own
        return float(np.count_nonzero(smaller) if weights is None else weights @ smaller)


def search_sets(
    refits: Refits,
    weights: FloatArray | None,
    thresholds: FloatArray,
    tie: float,
    grid: int,
    bisections: int,
) -> tuple[Sets, FloatArray]:
    """The sets, and the predictions that the search began from.

    Ends are rounded outwards, and a set that reaches the edge of the grid is unbounded.
    """
    trials, beaten = _scan(refits, weights, tie, grid)

    def end(point: int, inside: float, outside: float) -> float:
        for _ in range(bisections):
            middle = (inside + outside) / 2
            if refits.beaten(point, middle, weights, tie) < thresholds[point]:
                inside = middle
            else:
                outside = middle
        return outside

    sets = []
    for point, (y, kept) in enumerate(zip(trials, beaten < thresholds[:, None], strict=True)):
        ends = [
            end(point, y[k], y[k + 1]) if kept[k] else end(point, y[k + 1], y[k])
            for k in np.flatnonzero(kept[:-1] != kept[1:])
        ]
        ends = [-np.inf] * int(kept[0]) + ends + [np.inf] * int(kept[-1])
        empty = [np.nextafter(y[grid // 2], np.inf), y[grid // 2]]
        sets.append(ends or empty)
    lower, upper, gaps = join(sets, range(len(sets)))
    return (np.array(lower), np.array(upper), gaps), trials[:, grid // 2]


@shared
def _scan(
    refits: Refits, weights: FloatArray | None, tie: float, grid: int
) -> tuple[FloatArray, FloatArray]:
    """Trial outcomes for each test point, and the weight that each beats. All levels share these.

    They are evenly spaced within a typical residual of the prediction and geometrically beyond, so
    that a set is found even when it is far narrower than the range of the outcomes.
    """
    data = refits.data
    model = fit_any(refits.learner, data.features, data.y, refits.seed, "all")
    centre, residuals = (
        predict(model, data.features_test),
        np.abs(data.y - predict(model, data.features)),
    )
    spread = max(np.ptp(data.y), residuals.max()) or np.abs(data.y).max() or 1.0
    scale = np.median(residuals)
    if scale <= INTERPOLATES * spread:
        scale = FALLBACK_SCALE * spread
    steps = (np.arange(grid) - grid // 2) / ((grid - 1) // 2)
    trials = centre[:, None] + scale * np.sinh(np.arcsinh(REACH * spread / scale) * steps)
    beaten = [[refits.beaten(j, y, weights, tie) for y in row] for j, row in enumerate(trials)]
    return trials, np.array(beaten)
