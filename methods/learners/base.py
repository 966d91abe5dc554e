"""The contract of a learner, and the shared calls through which methods fit and predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Protocol, TypeAlias

import numpy as np
from annotated_types import Predicate
from numpy.typing import ArrayLike

from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray

Task = Literal["regressor", "classifier", "quantile regressor", "outlier detector"]

# A Learner, or any scikit-learn estimator or pipeline.
LearnerLike: TypeAlias = Any


class Model(Protocol):
    """A fitted learner, which must be hashable."""

    def predict(self, X: FloatArray) -> FloatArray:
        """One number per row: a mean, a quantile, or the probability of class 1."""


class Learner(ABC):
    """Settings only, as a frozen dataclass: equal learners share their fits."""

    task: ClassVar[Task] = "regressor"
    random: ClassVar[bool] = False

    @abstractmethod
    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        """Fit a new model. `seed` is 0 unless the class sets `random`."""


@dataclass(frozen=True)
class Pretrained(Learner):
    """A function from points to predictions that was fitted elsewhere. It needs no rows."""

    function: Callable[[FloatArray], ArrayLike]

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        return np.array(self.function(X), np.float64).reshape(len(X))


def as_learner(learner: LearnerLike, task: Task = "regressor") -> Learner:
    """`learner` itself or its scikit-learn adapter, if it can do the task."""
    if not isinstance(learner, Learner):
        from .scikit import adapt

        learner = adapt(learner, task)
    if learner.task != task:
        needed, given = (f"{'an' if t[0] == 'o' else 'a'} {t}" for t in (task, learner.task))
        raise ValueError(f"{needed} is needed here, but {learner} is {given}")
    return learner


def accepted_by(check: Callable[..., object], *arguments: Task) -> Predicate:
    """Lets a learner of the wrong kind be refused before a run. `check` raises ValueError."""
    return Predicate(lambda learner: learner is None or check(learner, *arguments) is not None)


Regressor: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "regressor")]
Classifier: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "classifier")]
QuantileRegressor: TypeAlias = Annotated[LearnerLike, accepted_by(as_learner, "quantile regressor")]


def fit(learner: LearnerLike, X: FloatArray, y: FloatArray, seed: int, role: str) -> Model:
    """Fit a regressor, once per replication for the same learner, arrays and role."""
    return fit_any(as_learner(learner), X, y, seed, role)


@shared
def fit_any(learner: Learner, X: FloatArray, y: FloatArray, seed: int, role: str) -> Model:
    """Every fit passes through here. It is counted, and seeded from its settings and role."""
    if len(y) == 0 and not isinstance(learner, Pretrained):
        raise ValueError(f"there are no rows to fit {learner} to")
    count("fits")
    return learner.train(X, y, integer_seed(seed, f"{role}/{learner!r}") if learner.random else 0)


@shared
def predict(model: Model, X: FloatArray) -> FloatArray:
    """A model's predictions, all finite, once per replication for the same model and array."""
    return finite(model.predict(X)) if len(X) else np.empty(0)


def require_finite(*training_data: FloatArray) -> None:
    if not all(np.isfinite(values).all() for values in training_data):
        raise ValueError("the training data hold NaN or infinite values")


def finite(predictions: FloatArray) -> FloatArray:
    if np.count_nonzero(np.isfinite(predictions)) < predictions.size:
        raise ValueError("a prediction is NaN or infinite; are the data finite?")
    return predictions
