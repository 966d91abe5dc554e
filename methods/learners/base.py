"""The contract of a learner, and the shared calls through which methods fit and predict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray

Task = Literal["regressor", "classifier", "quantile regressor", "outlier detector"]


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


class Estimator(Protocol):
    """A scikit-learn estimator or pipeline, or one of another library that follows its rules."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **parameters: object) -> Self: ...

    def fit(self, X: FloatArray, y: FloatArray | None, /) -> object: ...


LearnerLike: TypeAlias = Learner | Estimator


@dataclass(frozen=True)
class Pretrained(Learner):
    """A function from points to predictions that was fitted elsewhere. It needs no rows."""

    function: Callable[[FloatArray], ArrayLike]

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        return np.array(self.function(X), np.float64).reshape(len(X))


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
    return check_predictions(model.predict(X)) if len(X) else np.empty(0)


def require_finite(*training_data: FloatArray) -> None:
    if not all(np.isfinite(values).all() for values in training_data):
        raise ValueError("the training data hold NaN or infinite values")


def check_predictions(predictions: FloatArray) -> FloatArray:
    if np.count_nonzero(np.isfinite(predictions)) < predictions.size:
        raise ValueError("a prediction is NaN or infinite; are the data finite?")
    return predictions
