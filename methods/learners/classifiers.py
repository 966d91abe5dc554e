"""Classifiers of 0 against 1, for likelihood ratios and propensities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from simstudy.arrays import FloatArray

from .base import Learner, LearnerLike, Model, as_learner, fit_any, predict
from .linear import LinearModel, centred, scaled_svd

PROBABILITY_LIMIT = 0.01
MOST_STEPS = 100


@dataclass(frozen=True, eq=False, slots=True)
class LogisticModel:
    log_odds: LinearModel

    def predict(self, X: FloatArray) -> FloatArray:
        return expit(self.log_odds.predict(X))


@dataclass(frozen=True)
class Logistic(Learner):
    """Unpenalised logistic regression with an intercept, by Newton's method."""

    task = "classifier"

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> LogisticModel:
        if not np.isfinite(X).all():
            raise ValueError("the training data hold NaN or infinite values")
        # On an orthonormal basis, neither units nor collinear columns disturb the steps.
        Z, means = centred(X)
        U, values, V, scale = scaled_svd(Z, X)
        solution = _newton(np.vstack([np.ones(len(y)), U.T]), y)
        slopes = V @ (solution[1:] / values) / scale
        return LogisticModel(LinearModel(slopes, float(solution[0] - means @ slopes)))


def _newton(basis: FloatArray, y: FloatArray) -> FloatArray:
    signs = 2 * y - 1
    solution = np.zeros(len(basis))
    solution[0] = np.log(y.sum() / (len(y) - y.sum()))
    margins = signs * solution[0]
    loss = _loss(margins)
    for _ in range(MOST_STEPS):
        if margins.min() > 0:
            break
        wrong = expit(-margins)
        gradient = basis @ (signs * wrong)
        step = np.linalg.lstsq((basis * (wrong * (1 - wrong))) @ basis.T, gradient)[0]
        if step @ gradient < 1e-9:
            return solution + step
        change = signs * (step @ basis)
        while (trial := _loss(margins + change)) > loss * (1 + 1e-12):
            step, change = step / 2, change / 2
        solution, margins, loss = solution + step, margins + change, trial
    raise ValueError(
        "the two classes are separated, so unpenalised logistic regression has no solution; "
        "use more rows or a penalised classifier"
    )


def _loss(margins: FloatArray) -> float:
    return float(np.log1p(np.exp(-np.abs(margins))).sum() - np.minimum(margins, 0).sum())


def fit_classifier(
    learner: LearnerLike, X: FloatArray, labels: FloatArray, seed: int, role: str
) -> Model:
    """Fit to labels 0 and 1. The model predicts the probability of 1, constant for one class."""
    classifier = as_learner(learner, "classifier")
    ones = np.count_nonzero(labels == 1)
    if ones != np.count_nonzero(labels):
        raise ValueError(f"labels must be 0 or 1, not {labels[(labels != 0) & (labels != 1)][0]}")
    if len(labels) and ones in (0, len(labels)):
        return LinearModel(np.zeros(X.shape[1]), float(labels[0]))
    return fit_any(classifier, X, labels, seed, role)


def predict_odds(model: Model, X: FloatArray) -> FloatArray:
    """p / (1 - p).

    Trees and neighbours give probabilities of exactly 0 and 1, so those of any classifier but
    `Logistic` are held within [0.01, 0.99], as in Tibshirani et al. (2019).
    """
    if isinstance(model, LogisticModel):
        return np.exp(predict(model.log_odds, X))
    probability = predict(model, X).clip(PROBABILITY_LIMIT, 1 - PROBABILITY_LIMIT)
    return probability / (1 - probability)
