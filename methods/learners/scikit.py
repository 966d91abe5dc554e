"""Any scikit-learn estimator or pipeline as a learner: cloned, seeded and held to one thread."""

import itertools
import sys
import traceback
import warnings
from dataclasses import dataclass, field
from typing import cast

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, as_given, as_numbers, list_contents

from .base import ByLevel, Estimator, Learner, Model, Task, call_model, single_column
from .lasso import Lasso
from .linear import LeastSquares, Ridge
from .quantiles import AllLevels, PerLevel, PretrainedQuantiles
from .settings import (
    describe_settings,
    find_level_parameters,
    needs_encoding,
    seed_in_place,
    set_level,
)


@dataclass(frozen=True, eq=False, slots=True)
class ScikitModel:
    estimator: BaseEstimator

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        return single_column(call_model(self.estimator.predict, self.read(X)))

    def predict_levels(self, X: Features, levels: tuple[float, ...]) -> FloatArray:
        points = as_given(self.read(X))
        return np.array(self.estimator.predict(points, quantiles=list(levels)), np.float64)

    def read(self, X: Features) -> Features:
        """The points in the form that the estimator was fitted to."""
        return encode_for(self.estimator, X)


class ScikitProbabilities(ScikitModel):
    def predict(self, X: Features) -> FloatArray:
        return call_model(self.estimator.predict_proba, self.read(X))[:, 1]


class ScikitOutlierScores(ScikitModel):
    def predict(self, X: Features) -> FloatArray:
        """Larger for more unusual points."""
        typicality = getattr(self.estimator, "score_samples", None)
        function = typicality or self.estimator.decision_function
        return -single_column(call_model(function, self.read(X)))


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
        kind, settings = type(self.estimator), vars(self.estimator)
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
        return ScikitModel(fit_clone(set_level(self.estimator, level), X, y, seed))


def adapt(estimator: Estimator | ByLevel, task: Task) -> Learner:
    """The adapter for `task`, or else for what the estimator is."""
    is_by_level = isinstance(estimator, ByLevel)
    example = set_level(estimator, 0.5) if is_by_level else estimator
    if isinstance(example, type) or not hasattr(example, "get_params"):
        advice = "; for a fitted model or a function, pass Pretrained(model)"
        if isinstance(example, type):
            advice = f"; pass an instance, as in {example.__name__}()"
        elif isinstance(example, str):
            advice = "; only a study takes a learner by its name"
        raise ValueError(
            f"a learner is a Learner or a scikit-learn estimator, not {example!r}{advice}"
        )
    if _is_fitted(example):
        warnings.warn(
            f"this {type(example).__name__} is fitted already, but a copy of it will be refitted; "
            "to use it as it is, pass Pretrained(model) or FrozenEstimator(model)",
            stacklevel=_outside_level(),
        )
    opaque: list[int] = []
    arguments = cast(Estimator, estimator), describe_settings(estimator, opaque), tuple(opaque)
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
    if find_level_parameters(arguments[0]):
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
    seed_in_place(copy, seed)
    with warnings.catch_warnings():
        # TargetEncoder deprecates the seed that we set, yet shuffles its rows without one.
        warnings.filterwarnings("ignore", ".*random_state.* deprecated", FutureWarning)
        copy.fit(as_given(encode_for(copy, X)), y)
    return copy


def encode_for(estimator: Estimator, X: Features) -> Features:
    """X itself, or in numbers for an estimator that cannot take its text, categories or dates.

    The choice and the levels go by all the rows of the call, so fits and predictions agree.
    """
    return as_numbers(X, missing=True) if needs_encoding(estimator, list_contents(X)) else X
