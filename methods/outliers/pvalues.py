"""From a one-class model to scores, from scores to ranks, and from ranks to p-values."""

from typing import Annotated, TypeAlias

import numpy as np

from simstudy.contracts.data import Screening
from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.features import Features, as_given, as_numbers, check_features, stack_rows

from ..common.ranks import has_ties
from ..common.splitting import split_for
from ..learners.base import Learner, LearnerLike, Model, read_for
from ..learners.fitting import accepted_by, as_learner
from .bounds import DELTA, Adjustment, uniform_bounds


def as_detector(learner: LearnerLike | None) -> Learner:
    """The estimator inside its adapter, which is equal for equal settings and so can be shared."""
    if learner is None:
        from sklearn.ensemble import IsolationForest

        learner = IsolationForest()
    can_score = hasattr(learner, "score_samples") or hasattr(learner, "decision_function")
    if not (can_score or isinstance(learner, Learner)):
        raise ValueError(
            f"{learner!r} cannot score new points: an outlier detector needs score_samples or "
            "decision_function (LocalOutlierFactor has them with novelty=True)"
        )
    return as_learner(learner, "outlier detector")


Detector: TypeAlias = Annotated[LearnerLike | None, accepted_by(as_detector)]


def rank_test_points(
    learner: LearnerLike | None, data: Screening, train_share: float, seed: int
) -> tuple[IntArray, int]:
    """For each test point, how many of the calibration points are as unusual; and their number."""
    return _rank(as_detector(learner), data, train_share, seed)


@shared
def _rank(
    detector: Learner, data: Screening, train_share: float, seed: int
) -> tuple[IntArray, int]:
    has_sets = getattr(data.X_test, "ndim", 0) == 3 and np.ndim(data.X) == 2
    X, X_test = check_features(data.X, np.concatenate(data.X_test) if has_sets else data.X_test)
    rows = split_for(detector.needs_rows, len(X), train_share, seed)
    train, points, n = X[rows.train], stack_rows(X[rows.calibration], X_test), len(rows.calibration)
    count("fits")
    own_seed = integer_seed(seed, f"outliers/{detector!r}") if detector.random else 0
    scores = _score(detector.train(read_for(detector, train), np.empty(0), own_seed), points)
    if np.isnan(scores).any():
        raise ValueError(f"{detector!r} gave a score of NaN")
    above = count_above(scores[:n], scores[n:])
    return above.reshape(data.X_test.shape[:2]) if has_sets else above, n


def _score(model: Model, points: Features) -> FloatArray:
    """Equal rows are scored once: a matrix product may round them apart, and so break their tie."""
    try:
        numbers = None if _is_sparse(points) else as_numbers(points, missing=True)
    except ValueError:
        # Free text and the like, which only the user's own model can read.
        numbers = None
    if numbers is None or not has_ties(np.nan_to_num(numbers[:, 0])):
        return model.predict(read_for(model, points))
    keys = np.where(np.isnan(numbers), np.inf, numbers)
    _, first, place = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return model.predict(read_for(model, points[first]))[place.ravel()]


def _is_sparse(X: Features) -> bool:
    return hasattr(as_given(X[:1]), "tocsr")


def count_above(calibration: FloatArray, test: FloatArray) -> IntArray:
    return len(calibration) - np.sort(calibration).searchsorted(test)


def to_p_values(
    above: IntArray, n: int, adjustment: Adjustment | None = None, delta: float = DELTA
) -> FloatArray:
    if adjustment is None:
        return (above + 1) / (n + 1)
    return np.append(uniform_bounds(n, delta=delta, adjustment=adjustment), 1.0)[above]
