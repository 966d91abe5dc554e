"""Compiled linear algebra for active sets: products, and a Cholesky factor that grows and shrinks.

The factor is the lower triangle of the first `size` rows of a square work array.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled, compiled_sums

# A column is taken to lie in the span of others when they leave this share of its sum of squares.
COLLINEAR = 1e-12

# Counters start from `index(0)`: numba compiles a callee once more for a literal argument.
index = cast(Callable[[int], int], np.intp)


@compiled_sums
def cross_product(X: FloatArray, vector: FloatArray) -> FloatArray:
    """X'vector, in one pass over the rows."""
    n, p = X.shape
    total = np.zeros(p)
    whole = n - n % 4
    for i in range(0, whole, 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(p):
            total[j] += a * X[i, j] + b * X[i + 1, j] + c * X[i + 2, j] + d * X[i + 3, j]
    for i in range(whole, n):
        for j in range(p):
            total[j] += vector[i] * X[i, j]
    return total


@compiled_sums
def dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled_sums
def append(factor: FloatArray, size: int) -> bool:
    """Extend the factor by the Gram row that the caller has put in `factor[size, :size + 1]`.

    False if the new column lies in the span of the others.
    """
    left = square = factor[size, size]
    for i in range(size):
        value = factor[size, i]
        for k in range(i):
            value -= factor[i, k] * factor[size, k]
        value /= factor[i, i]
        factor[size, i] = value
        left -= value * value
    if not left > COLLINEAR * square:
        return False
    factor[size, size] = math.sqrt(left)
    return True


@compiled_sums
def delete(factor: FloatArray, size: int, position: int) -> None:
    """Take one variable out, restoring the triangle by Givens rotations."""
    for i in range(position, size - 1):
        for k in range(i + 2):
            factor[i, k] = factor[i + 1, k]
    for k in range(position, size - 1):
        length = math.hypot(factor[k, k], factor[k, k + 1])
        cosine, sine = factor[k, k] / length, factor[k, k + 1] / length
        for i in range(k, size - 1):
            left, right = factor[i, k], factor[i, k + 1]
            factor[i, k] = cosine * left + sine * right
            factor[i, k + 1] = cosine * right - sine * left


@compiled
def enter(gram: FloatArray, factor: FloatArray, members: IntArray, size: int, j: int) -> bool:
    """Add variable j to the factor of the block `members[:size]`, unless it lies in their span."""
    members[size] = j
    for i in range(size + 1):
        factor[size, i] = gram[j, members[i]]
    return append(factor, size)


@compiled
def leave(factor: FloatArray, members: IntArray, size: int, j: int) -> None:
    """Take variable j out of `members[:size]` and out of their factor."""
    position = index(0)
    while members[position] != j:
        position += 1
    delete(factor, size, position)
    for i in range(position, size - 1):
        members[i] = members[i + 1]


@compiled_sums
def solve_forward(factor: FloatArray, size: int, vector: FloatArray) -> None:
    """Overwrite `vector[:size]` with the factor's inverse times it."""
    for i in range(size):
        value = vector[i]
        for k in range(i):
            value -= factor[i, k] * vector[k]
        vector[i] = value / factor[i, i]


@compiled_sums
def solve(factor: FloatArray, size: int, vector: FloatArray) -> None:
    """Overwrite `vector[:size]` with the Gram matrix's inverse times it."""
    solve_forward(factor, size, vector)
    for i in range(size - 1, -1, -1):
        value = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * value
