"""Any scikit-learn estimator or pipeline as a learner: cloned, seeded and held to one thread."""

import itertools
import sys
import traceback
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from simstudy.contracts.streams import integer_seed
from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, as_given

from .base import ByLevel, Estimator, Learner, Model, Task, call_model, single_column
from .lasso import Lasso
from .linear import LeastSquares, Ridge
from .quantiles import AllLevels, PerLevel, PretrainedQuantiles

# For each library: the parameter that chooses the pinball loss, its value, and the level's name.
# The first that fits is taken, since `alpha` is a penalty where there is a `quantile`.
LEVELS = (
    ("loss", "quantile", "quantile"),
    ("loss", "quantile", "alpha"),
    ("objective", "quantile", "alpha"),
    ("objective", "reg:quantileerror", "quantile_alpha"),
    ("strategy", "quantile", "quantile"),
)


@dataclass(frozen=True, eq=False, slots=True)
class ScikitModel:
    estimator: BaseEstimator

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        return single_column(call_model(self.estimator.predict, X))

    def predict_levels(self, X: Features, levels: tuple[float, ...]) -> FloatArray:
        return np.array(self.estimator.predict(as_given(X), quantiles=list(levels)), np.float64)


class ScikitProbabilities(ScikitModel):
    def predict(self, X: Features) -> FloatArray:
        return call_model(self.estimator.predict_proba, X)[:, 1]


class ScikitOutlierScores(ScikitModel):
    def predict(self, X: Features) -> FloatArray:
        """Larger for more unusual points."""
        typicality = getattr(self.estimator, "score_samples", None)
        return -single_column(call_model(typicality or self.estimator.decision_function, X))


@dataclass(frozen=True, repr=False)
class _Adapter:
    """`settings` reads the same in every process; `opaque` tells apart what it cannot describe."""

    estimator: Estimator = field(compare=False)
    settings: str
    opaque: tuple[int, ...]

    random = True
    takes_features = True

    @property
    def needs_rows(self) -> bool:
        return not _is_frozen(self.estimator)

    def __repr__(self) -> str:
        return self.settings


class ScikitRegressor(_Adapter, Learner):
    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return ScikitModel(fit_clone(self.estimator, X, y, seed))

    def as_exact(self, rows: int) -> Learner:
        kind, settings = type(self.estimator), self.estimator.get_params()
        if kind not in (linear_model.LinearRegression, linear_model.Ridge, linear_model.Lasso):
            return self
        alpha, intercept = settings.get("alpha", 0.0), bool(settings["fit_intercept"])
        # A fit that is constrained, or told to stop early, solves another problem.
        stops_early = settings.get("tol", 0) > 1e-4 or (settings.get("max_iter") or 1000) < 1000
        if settings["positive"] or stops_early or np.ndim(alpha):
            return self
        if kind is linear_model.Lasso:
            return Lasso(alpha * rows, intercept) if alpha else self
        return Ridge(alpha, intercept) if alpha else LeastSquares(intercept)


class ScikitClassifier(_Adapter, Learner):
    task = "classifier"

    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return ScikitProbabilities(fit_clone(self.estimator, X, y, seed))


class ScikitDetector(_Adapter, Learner):
    """Its `predict` gives labels, so it must not pass for a regressor."""

    task = "outlier detector"

    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return ScikitOutlierScores(fit_clone(self.estimator, X, None, seed))


class ScikitQuantileForest(_Adapter, AllLevels):
    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return ScikitModel(fit_clone(self.estimator, X, y, seed))


class ScikitQuantiles(_Adapter, PerLevel):
    def train_at(self, X: Features, y: FloatArray, level: float, seed: int) -> Model:
        return ScikitModel(fit_clone(_set_level(self.estimator, level), X, y, seed))


def adapt(estimator: Estimator | ByLevel, task: Task) -> Learner:
    """The adapter for `task`, or else for what the estimator is."""
    is_by_level = isinstance(estimator, ByLevel)
    example = _set_level(estimator, 0.5) if is_by_level else estimator
    if isinstance(example, type) or not hasattr(example, "get_params"):
        advice = "; for a fitted model or a function, pass Pretrained(model)"
        raise ValueError(
            f"a learner is a Learner or a scikit-learn estimator, not {example!r}"
            + ("" if isinstance(example, type | str) else advice)
        )
    if _is_fitted(example):
        warnings.warn(
            f"this {type(example).__name__} is fitted already, but a copy of it will be refitted; "
            "to use it as it is, pass Pretrained(model) or FrozenEstimator(model)",
            stacklevel=_outside_level(),
        )
    opaque: list[int] = []
    arguments = cast(Estimator, estimator), _describe(estimator, opaque), tuple(opaque)
    if is_by_level:
        return ScikitQuantiles(*arguments)
    is_tagged = hasattr(estimator, "__sklearn_tags__")
    if is_tagged and is_classifier(estimator):
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(f"the classifier {estimator!r} has no predict_proba")
        return ScikitClassifier(*arguments)
    scores_points = hasattr(estimator, "score_samples") or hasattr(estimator, "decision_function")
    if scores_points and not (is_tagged and is_regressor(estimator)):
        return ScikitDetector(*arguments)
    if task != "quantile regressor":
        return ScikitRegressor(*arguments)
    if hasattr(_final_step(example), "default_quantiles"):
        return ScikitQuantileForest(*arguments)
    if _is_frozen(example):
        return PretrainedQuantiles(cast(BaseEstimator, example))
    if _level_parameters(arguments[0]):
        return ScikitQuantiles(*arguments)
    raise ValueError(
        f"a quantile regressor is needed here, but {estimator!r} is a regressor with no quantile "
        "loss that we know; choose its quantile loss, or name its level with ByLevel(estimator, "
        "parameter)"
    )


def _is_frozen(estimator: object) -> bool:
    if isinstance(estimator, Pipeline):
        return all(step in (None, "passthrough") or _is_frozen(step) for _, step in estimator.steps)
    return isinstance(estimator, FrozenEstimator)


def _is_fitted(estimator: object) -> bool:
    """Whether cloning the estimator would throw a fit away."""
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[-1][1]
    if _is_frozen(estimator) or not hasattr(estimator, "__sklearn_tags__"):
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return get_tags(estimator).requires_fit


def _outside_level() -> int:
    """The `stacklevel` that points a warning at the user's own line."""
    frames = traceback.walk_stack(sys._getframe(1))
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return 1 + len(list(itertools.takewhile(lambda name: name.startswith("simstudy."), modules)))


def _final_step(estimator: object) -> object:
    while isinstance(estimator, Pipeline | FrozenEstimator):
        is_pipeline = isinstance(estimator, Pipeline)
        estimator = estimator.steps[-1][1] if is_pipeline else estimator.estimator
    return estimator


def fit_clone(estimator: Estimator, X: Features, y: np.ndarray | None, seed: int) -> BaseEstimator:
    """Fit a copy in which every `random_state` comes from `seed` and every `n_jobs` is one."""
    if _is_frozen(estimator):
        return estimator
    copy = clone(estimator)
    _seed_in_place(copy, seed, "")
    with warnings.catch_warnings():
        # TargetEncoder deprecates the seed that we set, yet shuffles its rows without one.
        warnings.filterwarnings("ignore", ".*random_state.* deprecated", FutureWarning)
        copy.fit(as_given(X), y)
    return copy


def _seed_in_place(estimator: Estimator, seed: int, prefix: str) -> None:
    parameters, changes = estimator.get_params(), {}
    listed = {id(value) for value in parameters.values()}
    for name, value in parameters.items():
        last = name.rpartition("__")[2]
        if last == "random_state":
            changes[name] = integer_seed(seed, prefix + name)
        elif last == "n_jobs" and (value is not None or not _is_scikit(estimator, name)):
            changes[name] = 1
        for path, part in _walk(value, prefix + name):
            if hasattr(part, "get_n_splits") and getattr(part, "random_state", 0) is None:
                # A splitter has no get_params, and would shuffle with NumPy's global generator.
                part.random_state = integer_seed(seed, path)
            elif hasattr(part, "get_params") and not (id(part) in listed or isinstance(part, type)):
                # `get_params` does not look inside lists and dicts, such as a parameter grid.
                _seed_in_place(part, seed, f"{path}/")
    estimator.set_params(**changes)


def _walk(value: object, path: str) -> Iterator[tuple[str, Any]]:
    """`value`, or whatever it holds in lists and dicts at any depth, each with its own path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _walk(item, f"{path}/{key}")
    elif isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object
    ):
        yield from _walk(dict(enumerate(value)), path)
    else:
        yield path, value


def _is_scikit(estimator: Estimator, parameter: str) -> bool:
    """In scikit-learn itself n_jobs=None is one thread; elsewhere it may be all of them."""
    path = parameter.rpartition("__")[0]
    owner = estimator.get_params()[path] if path else estimator
    return type(owner).__module__.startswith("sklearn.")


def _set_level(learner: Estimator | ByLevel, level: float) -> Estimator:
    """A new estimator for the quantile at `level`."""
    if not isinstance(learner, ByLevel):
        return clone(learner).set_params(**dict.fromkeys(_level_parameters(learner), level))
    if learner.parameter is None and callable(learner.estimator):
        return learner.estimator(level)
    if learner.parameter is None or not hasattr(learner.estimator, "get_params"):
        raise ValueError("ByLevel takes an estimator and a parameter's name, or else a function")
    require_known("parameter", learner.parameter, among=learner.estimator.get_params())
    return clone(learner.estimator).set_params(**{learner.parameter: level})


def _level_parameters(estimator: Estimator) -> list[str]:
    """The parameters that set the level of a pinball loss, in the estimator or inside it."""
    parameters = estimator.get_params()
    names = []
    for prefix in dict.fromkeys(
        name[: name.rfind("__") + 2] if "__" in name else "" for name in parameters
    ):
        own = {
            name.removeprefix(prefix): v
            for name, v in parameters.items()
            if name.startswith(prefix)
        }
        # LightGBM and XGBoost take their level as an extra keyword, which need not be listed.
        found = [
            level
            for switch, value, level in LEVELS
            if own.get(switch) == value and (level in own or switch == "objective")
        ]
        if not any(switch in own for switch, _, _ in LEVELS):
            found = [level for level in ("quantile", "default_quantiles") if level in own]
        names += [prefix + level for level in found[:1]]
    return names


def _describe(value: object, opaque: list[int]) -> str:
    """Text without memory addresses or abbreviations, which scikit-learn's own repr has."""
    if value is None or isinstance(value, str | int | float | np.generic | range | slice):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(_describe(item, opaque) for item in value)}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_describe(value[key], opaque)}" for key in sorted(value, key=str))
    if isinstance(value, ByLevel):
        return f"ByLevel({_describe([value.estimator, value.parameter], opaque)})"
    if hasattr(value, "get_params") and not isinstance(value, type):
        # Frozen models with equal settings may have been fitted to different rows.
        opaque.append(id(value.estimator if isinstance(value, FrozenEstimator) else type(value)))
        return f"{type(value).__name__}({_describe(value.get_params(deep=False), opaque)})"
    opaque.append(id(value))
    return getattr(value, "__name__", type(value).__name__)
