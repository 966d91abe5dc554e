"""The recursions that choose each step's level. A step misses when its level exceeds its beta."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.guarantee import Guarantee
from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray, as_level, as_vector
from simstudy.numerics.compiled import compiled
from simstudy.parameters import ALPHA

EtaRule = Literal["fixed", "adaptive"]

ETA: EtaRule = "fixed"
GAMMA = 0.005
GAMMAS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128)
# The length of the stretches of time over which DtACI's defaults keep the regret small.
HORIZON = 500
MIXING = 1 / (2 * HORIZON)


def aci_levels(beta: ArrayLike, *, alpha: float = ALPHA, gamma: float = GAMMA) -> FloatArray:
    """Compute the level of adaptive conformal inference (ACI) at each step.

    The levels are ``a[0] = alpha`` and ``a[t + 1] = a[t] + gamma * (alpha - miss[t])``. They are
    never clipped.

    Parameters
    ----------
    beta : array_like
        For each step, the largest level at which its outcome is covered.
    alpha : float
        The share of misses to aim at.
    gamma : float
        The step size. With 0 the level stays fixed.

    Returns
    -------
    ndarray
        The level at each step.

    References
    ----------
    Gibbs and Candes (2021). Adaptive conformal inference under distribution shift. NeurIPS 34.

    Examples
    --------
    >>> aci_levels([0.5, 0.01, 0.5], alpha=0.1, gamma=0.1).round(2)
    array([0.1 , 0.11, 0.02])
    """
    if not 0 <= gamma < math.inf:
        raise ValueError(f"gamma must be finite and at least 0, not {gamma!r}")
    return _aci(_as_beta(beta), as_level(alpha), float(gamma))


def aci_guarantee(alpha: float, gamma: float, steps: int) -> Guarantee:
    """Bounds on the share of covered steps that hold on every sequence.

    The level stays in [-gamma, 1 + gamma] and ends at alpha + gamma T (alpha - share of misses).
    The larger of the two margins is the paper's (max(alpha, 1 - alpha) + gamma) / (gamma T).
    """
    lower = 1 - alpha - (alpha + gamma) / (gamma * steps)
    upper = 1 - alpha + (1 - alpha + gamma) / (gamma * steps)
    return Guarantee(max(lower, 0.0), min(upper, 1.0), every_replication=True, pivots="none")


def dtaci_levels(
    beta: ArrayLike,
    *,
    alpha: float = ALPHA,
    gammas: Sequence[float] = GAMMAS,
    eta: float | EtaRule = ETA,
    mixing: float = MIXING,
) -> FloatArray:
    """Compute the level of dynamically tuned adaptive conformal inference (DtACI) at each step.

    The level is a weighted mean of K copies of ACI, each with its own step size. After each step
    the weights are multiplied by exp(-eta loss), for the pinball loss, and mixed with equal ones.

    Parameters
    ----------
    beta : array_like
        For each step, the largest level at which its outcome is covered.
    alpha : float
        The share of misses to aim at.
    gammas : list of float
        The K step sizes.
    eta : float or {"fixed", "adaptive"}
        With I = 500, "fixed" is ``sqrt(3 (log(2 K I) + 1) / I) / (alpha (1 - alpha))``. "adaptive"
        is ``sqrt((log(2 K I) + 1) / S)`` after I steps, where S sums the last I squared losses.
    mixing : float
        The share of equal weights in the mixture.

    Returns
    -------
    ndarray
        The level at each step.

    References
    ----------
    Gibbs and Candes (2022). Conformal inference for online prediction with arbitrary distribution
    shifts.

    Examples
    --------
    >>> dtaci_levels([0.5, 0.01], alpha=0.1, gammas=[0.1, 0.3]).round(2)
    array([0.1 , 0.12])
    """
    alpha, steps = as_level(alpha), as_vector(gammas, "gammas")
    if not len(steps) or steps.min() <= 0:
        raise ValueError(f"gammas must be one or more positive step sizes, not {gammas!r}")
    if not 0 <= mixing <= 1:
        raise ValueError(f"mixing must lie between 0 and 1, not {mixing!r}")
    complexity = math.log(2 * len(steps) * HORIZON) + 1
    if isinstance(eta, str):
        require_known("eta", eta, among=get_args(EtaRule))
        rate = math.sqrt(3 * complexity / HORIZON) / (alpha * (1 - alpha))
    elif not 0 < (rate := float(eta)) < math.inf:
        raise ValueError(f"eta must be a positive number, 'fixed' or 'adaptive', not {eta!r}")
    return _dtaci(_as_beta(beta), alpha, steps, rate, float(mixing), eta == "adaptive", complexity)


def _as_beta(values: ArrayLike) -> FloatArray:
    beta = as_vector(values, "beta")
    if len(beta) and not 0 <= beta.min() <= beta.max() <= 1:
        raise ValueError(f"beta must lie in [0, 1], but runs from {beta.min()} to {beta.max()}")
    return beta


@compiled
def _aci(beta: FloatArray, alpha: float, gamma: float) -> FloatArray:
    level = np.zeros(len(beta))
    misses = 0
    for t in range(len(beta)):
        # The recursion in closed form, so that rounding errors do not add up.
        level[t] = alpha + gamma * (alpha * t - misses)
        misses += level[t] > beta[t]
    return level


@compiled
def _dtaci(
    beta: FloatArray,
    alpha: float,
    gammas: FloatArray,
    eta: float,
    mixing: float,
    adaptive: bool,
    complexity: float,
) -> FloatArray:
    copies = len(gammas)
    weight, misses, loss = np.ones(copies), np.zeros(copies), np.zeros(copies)
    level, squared_loss = np.zeros(len(beta)), np.zeros(len(beta) + 1)
    for t in range(len(beta)):
        mean_loss, least_loss, shift = 0.0, np.inf, 0.0
        for j in range(copies):
            own_shift = gammas[j] * (alpha * t - misses[j])
            slack = beta[t] - (alpha + own_shift)
            misses[j] += slack < 0
            loss[j] = alpha * slack - min(slack, 0.0)
            shift += weight[j] * own_shift / copies
            mean_loss += weight[j] * loss[j] / copies
            if weight[j] > 0:
                least_loss = min(least_loss, loss[j])
        level[t] = alpha + shift
        if adaptive and t >= HORIZON and squared_loss[t] > squared_loss[t - HORIZON]:
            eta = math.sqrt(complexity / (squared_loss[t] - squared_loss[t - HORIZON]))
        squared_loss[t + 1] = squared_loss[t] + mean_loss**2
        total = 0.0
        for j in range(copies):
            # Relative to the best copy, so that a large eta cannot send every weight to zero.
            weight[j] *= math.exp(-eta * max(loss[j] - least_loss, 0.0))
            total += weight[j]
        for j in range(copies):
            weight[j] = (1 - mixing) * weight[j] * copies / total + mixing
    return level
