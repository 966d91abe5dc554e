"""Outlier scores from any scikit-learn one-class model."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from simstudy.contracts.sharing import count
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray

from ..common.ranks import has_ties
from ..learners.base import Learner, LearnerLike
from ..learners.fitting import accepted_by, as_learner

# Kernel values computed at a time: few enough to stay in the processor's cache.
KERNEL_BLOCK = 100_000


def as_detector(learner: LearnerLike) -> Learner:
    """The estimator inside its adapter, which is equal for equal settings and so can be shared."""
    if learner is None:
        from sklearn.ensemble import IsolationForest

        learner = IsolationForest()
    if not (hasattr(learner, "score_samples") or hasattr(learner, "decision_function")):
        raise ValueError(
            f"{learner!r} cannot score new points: an outlier detector needs score_samples or "
            "decision_function (LocalOutlierFactor has them with novelty=True)"
        )
    return as_learner(learner, "outlier detector")


Detector: TypeAlias = Annotated[LearnerLike, accepted_by(as_detector)]


def outlier_scores(detector: Any, train: FloatArray, points: FloatArray, seed: int) -> FloatArray:
    """Fit to the `train` rows and score `points`. Larger is more unusual."""
    if not (np.isfinite(train).all() and np.isfinite(points).all()):
        raise ValueError("the clean rows or the test points hold NaN or infinite values")
    count("fits")
    model = detector.train(train, None, integer_seed(seed, f"outliers/{detector!r}"))
    if has_ties(points[:, 0]):
        # A matrix product may round equal rows differently, and so break ties by their position.
        distinct, place = np.unique(points, axis=0, return_inverse=True)
        scores = -_typicality(model, distinct)[place.ravel()]
    else:
        scores = -_typicality(model, points)
    if np.isnan(scores).any():
        raise ValueError(f"{detector!r} gave a score of NaN")
    return scores


def _typicality(model: Any, points: FloatArray) -> FloatArray:
    from sklearn.svm import OneClassSVM

    if type(model) is OneClassSVM and model.kernel == "rbf" and not isinstance(model.gamma, str):
        return _kernel_sums(points, model.support_vectors_, model.dual_coef_[0], model.gamma)
    method = getattr(model, "score_samples", None) or model.decision_function
    return np.asarray(method(points), np.float64)


def _kernel_sums(
    points: FloatArray, support: FloatArray, weights: FloatArray, gamma: float
) -> FloatArray:
    """A Gaussian one-class SVM's `score_samples` by matrix products, several times faster."""
    centre = support.mean(axis=0)
    x, v = np.sqrt(gamma) * (points - centre), np.sqrt(gamma) * (support - centre)
    # One product gives -|x - v|^2 = 2 x'v - |x|^2 - |v|^2.
    left = np.column_stack([2 * x, -(x**2).sum(axis=1), -np.ones(len(x))])
    right = np.vstack([v.T, np.ones(len(v)), (v**2).sum(axis=1)])
    sums, rows = np.empty(len(x)), max(KERNEL_BLOCK // len(v), 1)
    for start in range(0, len(x), rows):
        exponents = np.minimum(left[start : start + rows] @ right, 0)
        sums[start : start + rows] = np.exp(exponents, out=exponents) @ weights
    return sums
