"""Regression streams whose errors change over time."""

import functools
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from simstudy.answers.outcomes import Groups, Outcomes
from simstudy.contracts.data import Stream
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Size

Shift = Literal["stationary", "drifting", "jumping", "noise"]

TIME_BLOCKS = 60


def stream(
    rng: Generator,
    design_rng: Generator,
    shift: Shift = "jumping",
    n: Size = 1000,
    steps: Size = 6000,
    p: Size = 1,
) -> Draw:
    """y = sum(x) / sqrt(p) + e, with standard normal x, and standard normal e in the `n` past rows.

    `drifting` and `jumping` are the designs of Gibbs and Candes (2022), where Z_t ~ N(m_t, 1) has
    the p-value 1 - Phi(Z_t). Here e_t has a random sign and that same two-sided p-value, so the
    errors grow with m_t and two-sided intervals face the paper's problem. With `noise`,
    e_t is normal with standard deviation 1, 3, 0.5 and 1.5 in the four quarters of the stream.
    """
    X = rng.standard_normal((n + steps, p))
    error = rng.standard_normal(n + steps)
    if shift == "noise":
        error[n:] *= np.array([1, 3, 0.5, 1.5])[4 * np.arange(steps) // steps]
    elif shift != "stationary":
        mean = _drift(design_rng, steps) if shift == "drifting" else _jumps(steps)
        # In logarithms, since a long drift reaches p-values too small for a double.
        size = ndtri_exp(log_ndtr(-error[n:] - mean) - np.log(2))
        error[n:] = size * rng.choice([-1.0, 1.0], steps)
    y = X.sum(axis=1) / np.sqrt(p) + error
    return Draw(Stream(X, y, n), Outcomes(y[n:], groups={"time": _time_blocks(steps)}))


def _drift(rng: Generator, steps: int) -> FloatArray:
    """Every fifth step, move by half the last move plus half a N(0, 0.006) draw."""
    shocks = np.sqrt(0.006) * rng.standard_normal(-(-steps // 5))
    # The recursion written out: a shock's weight halves with each move, to nothing in 53.
    moves = np.convolve(shocks, 0.5 ** np.arange(1, 54))[: len(shocks)]
    return np.repeat(np.cumsum(moves), 5)[:steps]


def _jumps(steps: int) -> FloatArray:
    """Twelve stretches of alternating sign, of size 0.075 but 1.5 in the middle four."""
    means = np.repeat([0.075, 1.5, 0.075], 4) * np.tile([1, -1], 6)
    return means[12 * np.arange(steps) // steps]


@functools.lru_cache(maxsize=8)
def _time_blocks(steps: int) -> Groups:
    return Groups.bins(np.linspace(0.5, steps - 0.5, steps), 0, steps, min(TIME_BLOCKS, steps))
