"""From a one-class model to scores, from scores to ranks, and from ranks to p-values."""

from typing import Annotated, TypeAlias

import numpy as np

from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray, IntArray

from ..common.ranks import has_ties
from ..common.splitting import random_split
from ..learners.base import Learner, LearnerLike
from ..learners.fitting import accepted_by, as_learner
from .bounds import DELTA, Adjustment, uniform_bounds


def as_detector(learner: LearnerLike | None) -> Learner:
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


Detector: TypeAlias = Annotated[LearnerLike | None, accepted_by(as_detector)]


def score_outliers(
    detector: Learner, train: FloatArray, points: FloatArray, seed: int
) -> FloatArray:
    """Fit to the `train` rows and score `points`. Larger is more unusual."""
    if not (np.isfinite(train).all() and np.isfinite(points).all()):
        raise ValueError("the clean rows or the test points hold NaN or infinite values")
    count("fits")
    model = detector.train(train, np.empty(0), integer_seed(seed, f"outliers/{detector!r}"))
    if has_ties(points[:, 0]):
        # A matrix product may round equal rows differently, and so break ties by their position.
        distinct, place = np.unique(points, axis=0, return_inverse=True)
        scores = model.predict(distinct)[place.ravel()]
    else:
        scores = model.predict(points)
    if np.isnan(scores).any():
        raise ValueError(f"{detector!r} gave a score of NaN")
    return scores


@shared
def rank_test_points(
    detector: Learner, X: FloatArray, X_test: FloatArray, train_share: float, seed: int
) -> tuple[IntArray, int]:
    """For each test point, how many of the calibration points are as unusual; and their number."""
    train, calibration = random_split(len(X), train_share, seed)
    points = np.concatenate([X[calibration], X_test.reshape(-1, X_test.shape[-1])])
    scores, n = score_outliers(detector, X[train], points, seed), len(calibration)
    return count_above(scores[:n], scores[n:]).reshape(X_test.shape[:-1]), n


def count_above(calibration: FloatArray, test: FloatArray) -> IntArray:
    return len(calibration) - np.sort(calibration).searchsorted(test)


def to_p_values(
    above: IntArray, n: int, adjustment: Adjustment | None = None, delta: float = DELTA
) -> FloatArray:
    if adjustment is None:
        return (above + 1) / (n + 1)
    return np.append(uniform_bounds(n, delta=delta, adjustment=adjustment), 1.0)[above]
