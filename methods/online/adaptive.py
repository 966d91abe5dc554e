"""Adaptive conformal inference on one stream of outcomes or scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import BoolArray, FloatArray, as_vector

from .levels import GAMMA, GAMMAS, MIXING, aci_levels, dtaci_levels
from .window import rank_stream

LevelRule = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, eq=False, slots=True)
class OnlineSets:
    """For each step after the first window: its level, score threshold, closed set and miss.

    The threshold is inf for the whole line, and -inf for the empty set.
    """

    level: FloatArray
    threshold: FloatArray
    lower: FloatArray
    upper: FloatArray
    miss: BoolArray


def aci(
    y: ArrayLike,
    prediction: ArrayLike | None = None,
    *,
    alpha: float,
    window: int,
    sliding: bool = True,
    gamma: float = GAMMA,
) -> OnlineSets:
    """Adaptive conformal inference: sets whose level falls after a miss and rises after a hit.

    Step t's set is `prediction[t]` +- Q+, at level a_t, of the absolute errors of the previous
    `window` steps, or of the first `window` if not `sliding`. Without `prediction`, `y` holds
    scores of any kind and the set is (-inf, Q+]. Then a_(t+1) = a_t + gamma (alpha - miss_t).

    On any sequence of T steps, the share of misses is within (max(alpha, 1 - alpha) + gamma) /
    (gamma T) of alpha. Nothing is promised for a single step, and sets may be infinite or empty.
    `gamma=0` keeps the level fixed. Gibbs and Candes (2021).
    """
    rule = partial(aci_levels, alpha=alpha, gamma=gamma)
    return online_sets(*_checked(y, prediction, window), window, sliding, rule)


def dtaci(
    y: ArrayLike,
    prediction: ArrayLike | None = None,
    *,
    alpha: float,
    window: int,
    sliding: bool = True,
    gammas: Sequence[float] = GAMMAS,
    eta: float | Literal["fixed", "adaptive"] = "fixed",
    mixing: float = MIXING,
) -> OnlineSets:
    """Dynamically tuned ACI: the sets of `aci` at the levels of `dtaci_levels`.

    It needs no step size. In return the long-run share of misses is only close to alpha, with no
    bound like that of ACI. Gibbs and Candes (2022).
    """
    rule = partial(dtaci_levels, alpha=alpha, gammas=gammas, eta=eta, mixing=mixing)
    return online_sets(*_checked(y, prediction, window), window, sliding, rule)


def online_sets(
    y: FloatArray, prediction: FloatArray | None, window: int, sliding: bool, rule: LevelRule
) -> OnlineSets:
    """The sets at the levels that `rule` chooses from the stream's p-values."""
    ranked = rank_stream(y, prediction, int(window), bool(sliding))
    level = rule(ranked.beta)
    threshold = ranked.thresholds(level)
    if prediction is None:
        lower, upper = np.where(threshold == -np.inf, np.inf, -np.inf), threshold
    else:
        lower, upper = prediction[window:] - threshold, prediction[window:] + threshold
    return OnlineSets(level, threshold, lower, upper, level > ranked.beta)


def _checked(
    y: ArrayLike, prediction: ArrayLike | None, window: int
) -> tuple[FloatArray, FloatArray | None]:
    y = as_vector(y, "y")
    if not isinstance(window, Integral) or not 1 <= window < len(y):
        raise ValueError(
            f"window must be a whole number from 1 to one less than the {len(y)} steps of y, "
            f"not {window!r}"
        )
    return y, None if prediction is None else as_vector(prediction, "prediction", length=len(y))
