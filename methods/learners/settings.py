"""Reading and changing an estimator's parameters: its seeds, threads, level and kind of input."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from simstudy.contracts.streams import integer_seed
from simstudy.errors import require_known

from .base import ByLevel, Estimator

# For each library: the parameter that chooses the pinball loss, its value, and the level's name.
# The first that fits is taken, since `alpha` is a penalty where there is a `quantile`.
LEVELS = (
    ("loss", "quantile", "quantile"),
    ("loss", "quantile", "alpha"),
    ("objective", "quantile", "alpha"),
    ("objective", "reg:quantileerror", "quantile_alpha"),
    ("strategy", "quantile", "quantile"),
)
# The libraries of whose estimators we know which columns they take.
LIBRARIES = "sklearn", "quantile_forest", "lightgbm", "xgboost"


def seed_in_place(estimator: Estimator, seed: int, prefix: str = "") -> None:
    """Derive every `random_state` from `seed` and its own path, and set every `n_jobs` to one."""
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
                seed_in_place(part, seed, f"{path}/")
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
    return _library(owner) == "sklearn"


def needs_encoding(estimator: Estimator, contents: frozenset[str]) -> bool:
    """Whether columns with these `contents` are of no use to the estimator as they are.

    A pipeline, a frozen model or a class that we do not know is left to read them itself, and so
    is a search or an ensemble that holds one.
    """
    if contents <= {"numbers"}:
        return False
    parts = list(_list_parts(estimator))
    if any(_reads_columns(part) for part in parts):
        return False
    innermost = [part for part in parts if len(list(_list_parts(part))) == 1]
    return not (contents <= {"numbers", "categories"} and all(map(_takes_categories, innermost)))


def _list_parts(estimator: Estimator) -> Iterator[Estimator]:
    """The estimator and all those inside it."""
    yield estimator
    for _, part in _walk(estimator.get_params(deep=False), ""):
        if hasattr(part, "fit") and hasattr(part, "get_params") and not isinstance(part, type):
            yield from _list_parts(part)


def _reads_columns(estimator: Estimator) -> bool:
    if isinstance(estimator, Pipeline | FrozenEstimator) or _library(estimator) not in LIBRARIES:
        return True
    # Boosted trees can be told which columns are categorical, by name or by position.
    names_columns = not isinstance(getattr(estimator, "categorical_features", None), str | None)
    return names_columns or (_library(estimator) == "sklearn" and get_tags(estimator).no_validation)


def _takes_categories(estimator: Estimator) -> bool:
    return bool(
        _library(estimator) == "lightgbm"
        or getattr(estimator, "enable_categorical", False)
        or getattr(estimator, "categorical_features", None)
        or (_library(estimator) == "sklearn" and get_tags(estimator).input_tags.categorical)
    )


def _library(estimator: Estimator) -> str:
    return type(estimator).__module__.partition(".")[0]


def set_level(learner: Estimator | ByLevel, level: float) -> Estimator:
    """A new estimator for the quantile at `level`."""
    if not isinstance(learner, ByLevel):
        return clone(learner).set_params(**dict.fromkeys(find_level_parameters(learner), level))
    if learner.parameter is None and callable(learner.estimator):
        return learner.estimator(level)
    if learner.parameter is None or not hasattr(learner.estimator, "get_params"):
        raise ValueError("ByLevel takes an estimator and a parameter's name, or else a function")
    require_known("parameter", learner.parameter, among=learner.estimator.get_params())
    return clone(learner.estimator).set_params(**{learner.parameter: level})


def find_level_parameters(estimator: Estimator) -> list[str]:
    """The parameters that set the level of a pinball loss, in the estimator or inside it."""
    by_owner: dict[str, dict[str, object]] = {}
    for name, value in estimator.get_params().items():
        last = name.rpartition("__")[2]
        by_owner.setdefault(name.removesuffix(last), {})[last] = value
    names = []
    for prefix, own in by_owner.items():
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


def describe_settings(value: object, opaque: list[int]) -> str:
    """Text without memory addresses or abbreviations, which scikit-learn's own repr has."""
    if value is None or isinstance(value, str | int | float | np.generic | range | slice):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(describe_settings(item, opaque) for item in value)}]"
    if isinstance(value, dict):
        return ", ".join(
            f"{key}={describe_settings(value[key], opaque)}" for key in sorted(value, key=str)
        )
    if isinstance(value, ByLevel):
        return f"ByLevel({describe_settings([value.estimator, value.parameter], opaque)})"
    if hasattr(value, "get_params") and not isinstance(value, type):
        # Frozen models with equal settings may have been fitted to different rows.
        opaque.append(id(value.estimator if isinstance(value, FrozenEstimator) else type(value)))
        return f"{type(value).__name__}({describe_settings(value.get_params(deep=False), opaque)})"
    opaque.append(id(value))
    return getattr(value, "__name__", type(value).__name__)
