"""Classes of unequal frequency whose probabilities are known."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator
from scipy.special import softmax

from simstudy.answers.labels import Labels
from simstudy.answers.outcomes import Groups
from simstudy.contracts.draw import Draw
from simstudy.contracts.labels import Classification
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import NonNegative, Size


def imbalanced_classes(
    rng: Generator,
    n: Size = 2000,
    n_test: Size = 500,
    classes: Annotated[int, Interval(ge=2, le=10_000)] = 6,
    p: Annotated[int, Ge(2)] = 4,
    imbalance: Annotated[float, Ge(1)] = 10.0,
    separation: NonNegative = 2.0,
) -> Draw:
    """Overlapping normal clouds around a circle, one for each class.

    The classes 1, 2, ... have frequencies in geometric progression, the first `imbalance` times the
    last. Given its class, a point is standard normal in p features about a centre that lies
    `separation` from the origin in the first two. The class probabilities are therefore a
    multinomial logistic function of x. Methods may ask for that function as `probabilities`.

    Coverage is also reported by `difficulty`: one less the greatest true probability at a point.
    """
    shares = np.geomspace(imbalance, 1, classes)
    shares /= shares.sum()
    angles = 2 * np.pi * np.arange(classes) / classes
    centres = separation * np.column_stack([np.cos(angles), np.sin(angles)])

    def probabilities(X: FloatArray) -> FloatArray:
        return softmax(X[:, :2] @ centres.T + np.log(shares), axis=1)

    y = rng.choice(classes, n + n_test, p=shares)
    X = rng.standard_normal((n + n_test, p))
    X[:, :2] += centres[y]
    labels, chances = np.arange(1, classes + 1), probabilities(X[n:])
    difficulty = Groups.bins(1 - chances.max(axis=1), 0, 0.6, 6)
    return Draw(
        Classification(X[:n], labels[y[:n]], X[n:], labels),
        Labels(labels[y[n:]], labels, chances, {"difficulty": difficulty}),
        {"probabilities": probabilities},
    )
