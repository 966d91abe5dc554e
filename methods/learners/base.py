"""The contract of a learner, and the shared calls through which methods fit and predict."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray, is_pandas
from simstudy.numerics.features import Features, Given, as_given, as_numbers

Task = Literal["regressor", "classifier", "quantile regressor", "outlier detector"]


class Model(Protocol):
    """A fitted learner, which must be hashable.

    It is given doubles, unless it has the attribute `takes_features`, as its learner then does.
    """

    def predict(self, X: FloatArray) -> FloatArray:
        """One number per row: a mean, a quantile, or the probability of class 1."""


class Learner(ABC):
    """The base class of the built-in learners. Subclass it to write one of your own.

    A learner holds settings only, as a frozen dataclass, so that equal learners share their fits.
    Its `train` receives the features as doubles, with categories encoded, and returns a model that
    has ``predict(X)``. A scikit-learn estimator needs no such class.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class TrimmedFit(Learner):
    ...     limit: float = 3.0
    ...     def train(self, X, y, seed):
    ...         return LeastSquares().train(X, y.clip(-self.limit, self.limit), seed)
    >>> model = TrimmedFit().train(np.array([[0.0], [1.0]]), np.array([0.0, 9.0]), seed=0)
    >>> model.predict(np.array([[1.0]])).round(6)
    array([3.])
    """

    task: ClassVar[Task] = "regressor"
    random: ClassVar[bool] = False
    # If set, `train` gets features as they are held, to read with `as_given` or `as_numbers`.
    takes_features: ClassVar[bool] = False

    @property
    def needs_rows(self) -> bool:
        """False for a model that was fitted elsewhere, which leaves every row for calibration."""
        return True

    def as_exact(self, rows: int) -> Learner:
        """Our own learner that solves the same problem on so many rows of numbers, or else this."""
        return self

    @abstractmethod
    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        """Fit a new model. `seed` is 0 unless the class sets `random`."""


class Estimator(Protocol):
    """A scikit-learn estimator or pipeline, or one of another library that follows its rules."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **parameters: object) -> Self: ...

    def fit(self, X: Given, y: FloatArray | None, /) -> object: ...


class Predictor(Protocol):
    def predict(self, X: Given, /) -> ArrayLike: ...


Fitted: TypeAlias = Callable[[Given], ArrayLike] | Predictor


@dataclass(frozen=True)
class ByLevel:
    """A quantile regressor of any library, with the way to set its level.

    Parameters
    ----------
    estimator : estimator or callable
        An estimator that follows scikit-learn's rules, or a function from a level to one.
    parameter : str, optional
        The estimator's parameter that holds the level, as `set_params` names it.

    Examples
    --------
    >>> from sklearn.linear_model import QuantileRegressor
    >>> by_name = ByLevel(QuantileRegressor(alpha=0), "quantile")
    >>> by_function = ByLevel(lambda level: QuantileRegressor(quantile=level, alpha=0))
    """

    estimator: Estimator | Callable[[float], Estimator]
    parameter: str | None = None


LearnerLike: TypeAlias = Learner | Estimator | ByLevel


@dataclass(frozen=True)
class Pretrained(Learner):
    """A model that was fitted elsewhere. It is never refitted, so no row is spent on it.

    The guarantees hold only if the model has not seen the rows that calibrate it.

    Parameters
    ----------
    function : callable, fitted model, or a list of these
        A function from features to predictions, or an object with `predict`. It receives the
        features as you gave them. As a quantile learner it must give the lower and the upper
        quantile as two columns, with the median between them for variant ``m``; a list has one
        model for each column. As a classifier it must give probabilities.

    Examples
    --------
    >>> from simstudy.methods.conformal import split_conformal
    >>> model = Pretrained(lambda X: 2 * X[:, 0])
    >>> sets = split_conformal([1, 2, 3], [2.5, 3, 6], [10], alpha=0.25, learner=model)
    >>> print(sets.lower.round(6), sets.upper.round(6))
    [19.] [21.]
    """

    function: Fitted | Sequence[Fitted]

    takes_features = True

    def __post_init__(self) -> None:
        for model in self.models:
            if isinstance(model, type) or not (callable(model) or hasattr(model, "predict")):
                raise ValueError(f"Pretrained needs a function or a fitted model, not {model!r}")

    def __hash__(self) -> int:
        return hash(tuple(map(id, self.models)))

    @property
    def needs_rows(self) -> bool:
        return False

    @property
    def models(self) -> Sequence[Fitted]:
        return (
            self.function
            if isinstance(self.function, list | tuple)
            else [cast(Fitted, self.function)]
        )

    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return self

    def predict(self, X: Features) -> FloatArray:
        return single_column(self.predict_columns(X))

    def predict_columns(self, X: Features) -> FloatArray:
        """All that the models predict, side by side."""
        return np.hstack([call_model(self._find_function(model), X) for model in self.models])

    def _find_function(self, model: Any) -> Callable[[Given], ArrayLike]:
        if self.task == "classifier" and hasattr(model, "predict_proba"):
            return model.predict_proba
        return getattr(model, "predict", model)


class PretrainedClassifier(Pretrained):
    """Its function gives the probability of class 1, or those of classes 0 and 1."""

    task = "classifier"

    def predict(self, X: Features) -> FloatArray:
        columns = self.predict_columns(X)
        if not ((columns >= 0) & (columns <= 1)).all():
            raise ValueError("a pretrained classifier must give probabilities, from 0 to 1")
        return single_column(columns[:, 1:] if columns.shape[1] == 2 else columns)


class PretrainedDetector(Pretrained):
    """Its function gives scores that are larger for more unusual points."""

    task = "outlier detector"


def call_model(function: Callable[[Given], ArrayLike], X: Features) -> FloatArray:
    """What a function of the user's gives for the rows of X, as one column or several."""
    given = as_given(X)
    result: Given = function(given)
    require_same_order(given, result)
    values = np.array(np.column_stack(result) if isinstance(result, tuple) else result, np.float64)
    if values.size == len(X):
        return values.reshape(len(X), 1)
    if values.ndim != 2 or len(values) != len(X):
        raise ValueError(f"the model gave predictions of shape {values.shape} for {len(X)} rows")
    return values


def require_same_order(given: Given, result: Given) -> None:
    if is_pandas(given) and is_pandas(result) and not result.index.equals(given.index):
        # Labels 0, 1, 2, ... are what pandas makes up for values that came in order.
        is_numbered = np.array_equal(result.index, np.arange(len(given)))
        if not is_numbered and set(result.index) == set(given.index):
            raise ValueError("the model returned its predictions in another order than the rows")


def single_column(predictions: FloatArray) -> FloatArray:
    if predictions.shape[1] != 1:
        raise ValueError(f"the model gave {predictions.shape[1]} numbers for each row, not one")
    return predictions[:, 0]


@shared
def fit_any(learner: Learner, X: Features, y: FloatArray, seed: int, role: str) -> Model:
    """Every fit passes through here. It is counted, and seeded from its settings and role."""
    if len(y) == 0 and learner.needs_rows:
        raise ValueError(f"there are no rows to fit {learner} to")
    count("fits")
    seed = integer_seed(seed, f"{role}/{learner!r}") if learner.random else 0
    return learner.train(read_for(learner, X), y, seed)


@shared
def predict(model: Model, X: Features) -> FloatArray:
    """A model's predictions, all finite, once per replication for the same model and rows."""
    return check_predictions(model.predict(read_for(model, X))) if len(X) else np.empty(0)


def read_for(reader: Learner | Model, X: Features) -> Given:
    """The features in the form that a learner or a model takes."""
    return X if getattr(reader, "takes_features", False) else as_numbers(X)


def require_finite(*training_data: FloatArray) -> None:
    if not all(np.isfinite(values).all() for values in training_data):
        raise ValueError("the training data hold NaN or infinite values")


def check_predictions(predictions: FloatArray) -> FloatArray:
    if np.count_nonzero(np.isfinite(predictions)) < predictions.size:
        raise ValueError("a prediction is NaN or infinite; are the data finite?")
    return predictions
