"""A penalised cubic spline whose smoothness is chosen by leave-one-out cross-validation."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled
from simstudy.parameters import Size

from .base import Learner, require_finite

PENALTIES = np.logspace(-4, 5, 28)
MOST_SEGMENTS = 200


@dataclass(frozen=True, eq=False, slots=True)
class SplineModel:
    low: FloatArray
    step: FloatArray
    coefficients: FloatArray
    mean: float

    def predict(self, X: FloatArray) -> FloatArray:
        segments = len(self.coefficients) // len(self.low) - 3
        columns, values = _basis((X - self.low) / self.step, segments)
        return np.einsum("ij,ij->i", values, self.coefficients[columns]) + self.mean


@dataclass(frozen=True)
class Spline(Learner):
    """A penalised cubic spline on equal segments, continued linearly beyond the data.

    Several features enter additively, with one penalty that is chosen by leaving one row out.

    Parameters
    ----------
    segments : int
        The segments of each feature. There are at most 200 in all.

    References
    ----------
    Eilers and Marx (1996). Flexible smoothing with B-splines and penalties. Statistical Science 11.

    Examples
    --------
    >>> from simstudy.methods.conformal import split_conformal
    >>> x = np.arange(100.0)
    >>> split_conformal(x, 2 * x, [50], learner=Spline(), rng=1).prediction.round()
    array([100.])
    """

    segments: Size = 20

    def __post_init__(self) -> None:
        if not (isinstance(self.segments, int) and 1 <= self.segments <= MOST_SEGMENTS):
            raise ValueError(f"segments must be from 1 to {MOST_SEGMENTS}, not {self.segments!r}")

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> SplineModel:
        require_finite(X, y)
        n, p = X.shape
        segments = max(1, min(self.segments, MOST_SEGMENTS // p))
        low, span, mean = X.min(axis=0), np.ptp(X, axis=0), float(y.mean())
        step = np.where(span > 0, span / segments, np.inf)
        columns, values = _basis((X - low) / step, segments)
        design = np.zeros((n, p * (segments + 3)))
        np.put_along_axis(design, columns, values, axis=1)
        coefficients = _cross_validate(design, _roughness(p, segments), y - mean)
        return SplineModel(low, step, coefficients, mean)


@functools.lru_cache(maxsize=16)
def _roughness(p: int, segments: int) -> FloatArray:
    differences = np.diff(np.eye(segments + 3), 2, axis=0)
    return np.kron(np.eye(p), differences.T @ differences).astype(np.float64)


def _cross_validate(design: FloatArray, roughness: FloatArray, y: FloatArray) -> FloatArray:
    """Diagonalise the Gram matrix and the roughness together, so that each penalty is cheap."""
    gram = design.T @ design
    values, vectors = np.linalg.eigh(gram + roughness * (gram.trace() / roughness.trace()))
    kept = values > 1e-11 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    shares, rotation = np.linalg.eigh(whitening.T @ gram @ whitening)
    shares, transform = shares.clip(0, 1)[:, None], whitening @ rotation
    features = design @ transform
    shrinkage = 1 / (shares + (1 - shares) * PENALTIES)
    solutions = shrinkage * (y @ features)[:, None]
    left_out = (y[:, None] - features @ solutions) / (1 - features**2 @ shrinkage).clip(1e-8)
    return transform @ solutions[:, np.einsum("ij,ij->j", left_out, left_out).argmin()]


def _basis(positions: FloatArray, segments: int) -> tuple[np.ndarray, FloatArray]:
    """The columns and values of the four B-splines per feature that are not zero at each row."""
    shape = (len(positions), 4 * positions.shape[1])
    columns, values = np.empty(shape, np.intp), np.empty(shape)
    _fill_basis(np.ascontiguousarray(positions), segments, columns, values)
    return columns, values


@compiled
def _fill_basis(
    positions: FloatArray, segments: int, columns: np.ndarray, values: FloatArray
) -> None:
    for i in range(positions.shape[0]):
        for j in range(positions.shape[1]):
            position = positions[i, j]
            inside = min(position, segments) if position > 0 else 0.0
            segment = min(int(inside), segments - 1)
            t, beyond = inside - segment, position - inside
            s = 1 - t
            values[i, 4 * j] = s * s * (s / 6 - beyond / 2)
            values[i, 4 * j + 1] = 2 / 3 + t * t * (t / 2 - 1) + beyond * t * (1.5 * t - 2)
            values[i, 4 * j + 2] = 2 / 3 + s * s * (s / 2 - 1) - beyond * s * (1.5 * s - 2)
            values[i, 4 * j + 3] = t * t * (t / 6 + beyond / 2)
            for k in range(4):
                columns[i, 4 * j + k] = j * (segments + 3) + segment + k
