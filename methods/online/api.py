"""Adaptive conformal inference on one stream of outcomes or scores."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral

from numpy.typing import ArrayLike

from simstudy.numerics.arrays import FloatArray, as_vector
from simstudy.parameters import ALPHA

from .levels import ETA, GAMMA, GAMMAS, MIXING, EtaRule, aci_levels, dtaci_levels
from .window import SLIDING, OnlineSets, predict_stream


def aci(
    y: ArrayLike,
    prediction: ArrayLike | None = None,
    *,
    alpha: float = ALPHA,
    window: int,
    sliding: bool = SLIDING,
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
    return predict_stream(*_check_stream(y, prediction, window), window, sliding, rule)


def dtaci(
    y: ArrayLike,
    prediction: ArrayLike | None = None,
    *,
    alpha: float = ALPHA,
    window: int,
    sliding: bool = SLIDING,
    gammas: Sequence[float] = GAMMAS,
    eta: float | EtaRule = ETA,
    mixing: float = MIXING,
) -> OnlineSets:
    """Dynamically tuned ACI: the sets of `aci` at the levels of `dtaci_levels`.

    It needs no step size. In return the long-run share of misses is only close to alpha, with no
    bound like that of ACI. Gibbs and Candes (2022).
    """
    rule = partial(dtaci_levels, alpha=alpha, gammas=gammas, eta=eta, mixing=mixing)
    return predict_stream(*_check_stream(y, prediction, window), window, sliding, rule)


def _check_stream(
    y: ArrayLike, prediction: ArrayLike | None, window: int
) -> tuple[FloatArray, FloatArray | None]:
    y = as_vector(y, "y")
    if not isinstance(window, Integral) or not 1 <= window < len(y):
        raise ValueError(
            f"window must be a whole number from 1 to one less than the {len(y)} steps of y, "
            f"not {window!r}"
        )
    return y, None if prediction is None else as_vector(prediction, "prediction", length=len(y))
