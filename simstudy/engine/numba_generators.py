"""numba's own copies of NumPy's and Python's generators, which only compiled code can reach."""

import random

import numpy as np

from simstudy.numerics.compiled import compiled


@compiled
def seed(number: int) -> None:
    np.random.seed(number)  # noqa: NPY002
    random.seed(number ^ 0x5A5A5A5A)


@compiled
def peek() -> tuple[float, float]:
    return np.random.random(), random.random()  # noqa: NPY002
