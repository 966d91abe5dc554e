"""Adaptive conformal inference on one stream of outcomes or scores."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from numbers import Integral

from numpy.typing import ArrayLike

from simstudy.numerics.arrays import FloatArray, as_vector, require_same_index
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
    """Give a prediction set at each step of a stream, by adaptive conformal inference (ACI).

    The set at step t is ``prediction[t]`` +- Q+, where Q+ is the conformal quantile at level a_t of
    the absolute errors in a window of past steps. The level falls after a miss and rises after a
    hit, by a_(t+1) = a_t + gamma (alpha - miss_t).

    Parameters
    ----------
    y : array_like
        The outcomes in time order. Without `prediction` they are scores of any kind, and each set
        is (-inf, Q+].
    prediction : array_like, optional
        A forecast of each outcome, made from the past alone.
    alpha : float
        The long-run share of misses to aim for.
    window : int
        How many errors calibrate each set. The first `window` steps get no set.
    sliding : bool
        Whether the window holds the latest errors, or stays on the first ones.
    gamma : float
        The step size. With 0 the level stays fixed.

    Returns
    -------
    OnlineSets
        The level, the ends and the miss of each step after the first window.

    Notes
    -----
    On any sequence of T steps, the share of misses is within (max(alpha, 1 - alpha) + gamma) /
    (gamma T) of alpha. Nothing is promised for a single step, and sets may be infinite or empty.

    References
    ----------
    Gibbs and Candes (2021), Adaptive conformal inference under distribution shift.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(0, np.linspace(1, 3, 5000))
    >>> print(aci(y, np.zeros(5000), alpha=0.1, window=200).miss.mean().round(2))
    0.1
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
    """Give a prediction set at each step of a stream, by dynamically tuned ACI (DtACI).

    The sets are those of `aci`, at the levels that `dtaci_levels` computes.

    Parameters
    ----------
    y, prediction, alpha, window, sliding
        As for `aci`.
    gammas, eta, mixing
        The step sizes that compete, and how fast their weights move; see `dtaci_levels`.

    Returns
    -------
    OnlineSets
        The level, the ends and the miss of each step after the first window.

    Notes
    -----
    It needs no step size. In return the long-run share of misses is only close to alpha, with no
    bound like that of ACI.

    References
    ----------
    Gibbs and Candes (2022), Conformal inference for online prediction with arbitrary distribution
    shifts.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(0, np.linspace(1, 3, 5000))
    >>> print(dtaci(y, np.zeros(5000), alpha=0.1, window=200).miss.mean().round(2))
    0.1
    """
    rule = partial(dtaci_levels, alpha=alpha, gammas=gammas, eta=eta, mixing=mixing)
    return predict_stream(*_check_stream(y, prediction, window), window, sliding, rule)


def _check_stream(
    y: ArrayLike, prediction: ArrayLike | None, window: int
) -> tuple[FloatArray, FloatArray | None]:
    require_same_index(y=y, prediction=prediction)
    y = as_vector(y, "y")
    if not isinstance(window, Integral) or not 1 <= window < len(y):
        raise ValueError(
            f"window must be a whole number from 1 to one less than the {len(y)} steps of y, "
            f"not {window!r}"
        )
    return y, None if prediction is None else as_vector(prediction, "prediction", length=len(y))
