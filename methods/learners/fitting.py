"""Fitting whatever a user gives as a learner, and the annotations that check its kind."""

from collections.abc import Callable
from typing import Annotated, TypeAlias, cast

from annotated_types import Predicate

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features

from .base import (
    Learner,
    LearnerLike,
    Model,
    Pretrained,
    PretrainedClassifier,
    PretrainedDetector,
    Task,
    fit_any,
)
from .quantiles import PretrainedQuantiles, QuantileLearner


def as_learner(learner: LearnerLike, task: Task = "regressor") -> Learner:
    """`learner` itself or its adapter, if it can do the task. A fitted estimator is warned of."""
    if type(learner) is Pretrained and task != "regressor":
        learner = _recast(learner, task)
    if not isinstance(learner, Learner):
        # scikit-learn takes a second to import, and our own learners do without it.
        from .scikit import adapt

        learner = adapt(learner, task)
    if learner.task != task:
        needed, given = (f"{'an' if t[0] == 'o' else 'a'} {t}" for t in (task, learner.task))
        is_for_labels = task == "regressor" and learner.task == "classifier"
        advice = "; sets of labels come from simstudy.methods.classification" * is_for_labels
        raise ValueError(f"{needed} is needed here, but {learner} is {given}{advice}")
    return learner


def _recast(pretrained: Pretrained, task: Task) -> LearnerLike:
    if hasattr(pretrained.function, "__sklearn_tags__"):
        from sklearn.frozen import FrozenEstimator

        return FrozenEstimator(pretrained.function)
    kinds = PretrainedQuantiles, PretrainedClassifier, PretrainedDetector
    return next(kind for kind in kinds if kind.task == task)(pretrained.function)


def accepted_by(check: Callable[..., object], *arguments: Task) -> Predicate:
    """Lets a learner of the wrong kind be refused before a run. `check` raises ValueError."""
    return Predicate(lambda learner: learner is None or check(learner, *arguments) is not None)


Regressor: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "regressor")]
OptionalRegressor: TypeAlias = Annotated[LearnerLike | None, accepted_by(as_learner, "regressor")]
Classifier: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "classifier")]
QuantileRegressor: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "quantile regressor")]
OptionalQuantileRegressor: TypeAlias = Annotated[
    LearnerLike | None, accepted_by(as_learner, "quantile regressor")
]


def fit(learner: LearnerLike, X: Features, y: FloatArray, seed: int, role: str) -> Model:
    """Fit a regressor, once per replication for the same learner, arrays and role."""
    return fit_any(as_learner(learner), X, y, seed, role)


def fit_quantiles(
    learner: LearnerLike,
    X: Features,
    y: FloatArray,
    levels: tuple[float, ...],
    seed: int,
    role: str,
) -> Callable[[Features], FloatArray]:
    """A function from points to their quantiles, one row per level. Fits are shared by level."""
    quantile_learner = cast(QuantileLearner, as_learner(learner, "quantile regressor"))
    return quantile_learner.fit_levels(X, y, levels, seed, role)
