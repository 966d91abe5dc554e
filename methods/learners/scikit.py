"""Any scikit-learn estimator or pipeline as a learner: cloned, seeded and held to one thread."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray

from .base import Estimator, Learner, Model, Task
from .quantiles import PerLevel


@dataclass(frozen=True, eq=False, slots=True)
class ScikitModel:
    estimator: BaseEstimator

    def predict(self, X: FloatArray) -> FloatArray:
        return np.array(self.estimator.predict(X), np.float64).reshape(len(X))


@dataclass(frozen=True, eq=False, slots=True)
class ScikitProbabilities:
    estimator: BaseEstimator

    def predict(self, X: FloatArray) -> FloatArray:
        return np.array(self.estimator.predict_proba(X)[:, 1], np.float64)


class ScikitOutlierScores(ScikitModel):
    def predict(self, X: FloatArray) -> FloatArray:
        """Larger for more unusual points."""
        typicality = getattr(self.estimator, "score_samples", None)
        return -np.asarray((typicality or self.estimator.decision_function)(X), np.float64)


@dataclass(frozen=True, repr=False)
class _Adapter:
    """`settings` reads the same in every process; `opaque` tells apart what it cannot describe."""

    estimator: Estimator = field(compare=False)
    settings: str
    opaque: tuple[int, ...]

    random = True

    def __repr__(self) -> str:
        return self.settings


class ScikitRegressor(_Adapter, Learner):
    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return ScikitModel(fit_clone(self.estimator, X, y, seed))


class ScikitClassifier(_Adapter, Learner):
    task = "classifier"

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return ScikitProbabilities(fit_clone(self.estimator, X, y, seed))


class ScikitDetector(_Adapter, Learner):
    """Its `predict` gives labels, so it must not pass for a regressor."""

    task = "outlier detector"

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return ScikitOutlierScores(fit_clone(self.estimator, X, None, seed))


class ScikitQuantiles(_Adapter, PerLevel):
    def train_at(self, X: FloatArray, y: FloatArray, level: float, seed: int) -> Model:
        levels = dict.fromkeys(_level_parameters(self.estimator), level)
        return ScikitModel(fit_clone(clone(self.estimator).set_params(**levels), X, y, seed))


def adapt(estimator: Estimator, task: Task) -> Learner:
    """The adapter for `task`, or else for what the estimator is."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise ValueError(f"a learner is a Learner or a scikit-learn estimator, not {estimator!r}")
    opaque: list[int] = []
    arguments = estimator, _describe(estimator, opaque), tuple(opaque)
    is_tagged = hasattr(estimator, "__sklearn_tags__")
    if is_tagged and is_classifier(estimator):
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(f"the classifier {estimator!r} has no predict_proba")
        return ScikitClassifier(*arguments)
    scores_points = hasattr(estimator, "score_samples") or hasattr(estimator, "decision_function")
    if scores_points and not (is_tagged and is_regressor(estimator)):
        return ScikitDetector(*arguments)
    if task == "quantile regressor" and _level_parameters(estimator):
        return ScikitQuantiles(*arguments)
    return ScikitRegressor(*arguments)


def fit_clone(
    estimator: Estimator, X: FloatArray, y: FloatArray | None, seed: int
) -> BaseEstimator:
    """Fit a copy in which every `random_state` comes from `seed` and every `n_jobs` is one."""
    copy = clone(estimator)
    changes = {}
    for name, value in copy.get_params().items():
        last = name.rpartition("__")[2]
        if last == "random_state":
            changes[name] = integer_seed(seed, name)
        elif last == "n_jobs" and (value is not None or not _is_scikit(copy, name)):
            changes[name] = 1
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            # A splitter has no get_params, and would shuffle with NumPy's global generator.
            value.random_state = integer_seed(seed, name)
    copy.set_params(**changes).fit(X, y)
    return copy


def _is_scikit(estimator: Estimator, parameter: str) -> bool:
    """In scikit-learn itself n_jobs=None is one thread; elsewhere it may be all of them."""
    path = parameter.rpartition("__")[0]
    owner = estimator.get_params()[path] if path else estimator
    return type(owner).__module__.startswith("sklearn.")


def _level_parameters(estimator: Estimator) -> list[str]:
    """The parameters that set the level of a pinball loss."""
    parameters = estimator.get_params()
    names = []
    for name in parameters:
        last = name.rpartition("__")[2]
        prefix = name.removesuffix(last)
        loss = parameters.get(f"{prefix}loss", parameters.get(f"{prefix}objective"))
        if last == "quantile" and loss in (None, "quantile"):
            names.append(name)
        elif last in ("loss", "objective") and loss == "quantile":
            names += [] if f"{prefix}quantile" in parameters else [f"{prefix}alpha"]
    return names


def _describe(value: object, opaque: list[int]) -> str:
    """Text without memory addresses or abbreviations, which scikit-learn's own repr has."""
    if value is None or isinstance(value, str | int | float | np.generic | range | slice):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(_describe(item, opaque) for item in value)}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_describe(value[key], opaque)}" for key in sorted(value, key=str))
    if hasattr(value, "get_params") and not isinstance(value, type):
        opaque.append(id(type(value)))
        return f"{type(value).__name__}({_describe(value.get_params(deep=False), opaque)})"
    opaque.append(id(value))
    return getattr(value, "__name__", type(value).__name__)
