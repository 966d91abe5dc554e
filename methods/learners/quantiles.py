"""Quantile regressors: linear, boosted and forest."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol, Self, cast

import numpy as np
from annotated_types import Interval

from simstudy.contracts.sharing import shared
from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, as_numbers
from simstudy.parameters import Positive, Size

from .base import (
    Learner,
    Model,
    Pretrained,
    check_predictions,
    fit_any,
    predict,
    read_for,
    require_finite,
)
from .linear import LinearModel, centre_columns

LEAF_SIZE = 40


class QuantileLearner(Learner):
    task = "quantile regressor"

    @abstractmethod
    def fit_levels(
        self, X: Features, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[Features], FloatArray]:
        """Fit through `fit_any`. The result maps points to one row of quantiles per level."""


class PerLevel(QuantileLearner):
    """A learner that minimises the pinball loss, with one fit for each level."""

    @abstractmethod
    def train_at(self, X: FloatArray, y: FloatArray, level: float, seed: int) -> Model: ...

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return self.train_at(X, y, 0.5, seed)

    def fit_levels(
        self, X: Features, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[Features], FloatArray]:
        models = [fit_any(_AtLevel(self, level), X, y, seed, role) for level in levels]
        return lambda points: np.array([predict(model, points) for model in models])


@dataclass(frozen=True)
class _AtLevel(Learner):
    learner: PerLevel
    level: float

    random = True
    takes_features = True

    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        return self.learner.train_at(read_for(self.learner, X), y, self.level, seed)


class QuantileModel(Model, Protocol):
    def predict_levels(self, X: Features, levels: tuple[float, ...]) -> FloatArray:
        """One column for each level."""


class AllLevels(QuantileLearner):
    """A learner whose one fit serves every level. Its model is a `QuantileModel`."""

    takes_features = True

    def fit_levels(
        self, X: Features, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[Features], FloatArray]:
        model = cast(QuantileModel, fit_any(self, X, y, seed, role))
        return lambda points: _predict_levels(model, points, levels)


@shared
def _predict_levels(model: QuantileModel, X: Features, levels: tuple[float, ...]) -> FloatArray:
    if len(X) == 0:
        return np.empty((len(levels), 0))
    return check_predictions(model.predict_levels(X, levels)).reshape(len(X), len(levels)).T


class PretrainedQuantiles(Pretrained, AllLevels):
    """Quantiles fitted elsewhere. Their own levels are unknown, and calibration needs none."""

    def predict_levels(self, X: Features, levels: tuple[float, ...]) -> FloatArray:
        columns = np.sort(self.predict_columns(X))
        given = columns.shape[1]
        if given == len(levels):
            return columns
        if given > 3 or given < len(levels):
            needed = {1: "one quantile", 2: "a lower and an upper quantile"}
            raise ValueError(
                f"{needed.get(len(levels), 'a lower quantile, the median and an upper quantile')} "
                f"must be predicted for each row, but the pretrained model gives {given}; for "
                "separate models, pass Pretrained a list of them"
            )
        return columns[:, [0 if level < 0.5 else -1 for level in levels]]


@dataclass(frozen=True, eq=False, slots=True)
class _Standardised:
    """A model fitted in standard units. Solvers have absolute tolerances, and trees use float32.

    LightGBM takes `missing` values as they are.
    """

    model: Any = field(repr=False)
    means: FloatArray
    scales: FloatArray
    centre: float
    spread: float
    missing: bool

    takes_features = True

    @classmethod
    def fit(
        cls,
        train: Callable[[FloatArray, FloatArray], Model],
        X: Features,
        y: FloatArray,
        missing: bool,
    ) -> Self:
        rows = _read_usable(X, missing)
        require_finite(y)
        absent = np.isnan(rows)
        Z, means = centre_columns(np.where(absent, np.nan_to_num(np.fmin.reduce(rows)), rows))
        scales = np.sqrt((Z**2).mean(axis=0))
        scales[scales == 0] = 1.0
        Z[absent] = np.nan
        centre = float(np.median(y))
        deviations = np.abs(y - centre)
        spread = float(np.median(deviations) or deviations.mean() or 1.0)
        return cls(train(Z / scales, (y - centre) / spread), means, scales, centre, spread, missing)

    def predict(self, X: Features, **options: object) -> FloatArray:
        points = (_read_usable(X, self.missing) - self.means) / self.scales
        return self.centre + self.spread * self.model.predict(points, **options)

    def predict_levels(self, X: Features, levels: tuple[float, ...]) -> FloatArray:
        return self.predict(X, quantiles=list(levels))


def _read_usable(X: Features, missing: bool) -> FloatArray:
    rows = as_numbers(X, missing=missing)
    if np.isinf(rows).any() or (not missing and np.isnan(rows).any()):
        raise ValueError("the features hold NaN or infinite values")
    return rows


@dataclass(frozen=True)
class LinearQuantiles(PerLevel):
    """Unpenalised linear quantile regression with an intercept.

    References
    ----------
    Koenker and Bassett (1978). Regression quantiles. Econometrica 46.

    Examples
    --------
    >>> from simstudy.methods.conformal import quantile_conformal
    >>> x = np.arange(400.0)
    >>> sets = quantile_conformal(x, x + x % 9, [200], quantile_learner=LinearQuantiles(), rng=1)
    >>> sets.contains([204]).tolist()
    [True]
    """

    def train_at(self, X: FloatArray, y: FloatArray, level: float, seed: int) -> Model:
        from scipy.optimize import linprog

        def train(Z: FloatArray, response: FloatArray) -> LinearModel:
            # The dual programme has one constraint per coefficient instead of one per row.
            design = np.vstack([np.ones(len(Z)), Z.T])
            result = linprog(
                -response,
                A_eq=design,
                b_eq=np.zeros(len(design)),
                bounds=(level - 1, level),
                options={"presolve": False},
            )
            if not result.success:
                raise ValueError(f"linear quantile regression failed: {result.message}")
            coefficients = -result.eqlin.marginals
            return LinearModel(coefficients[1:], coefficients[0])

        return _Standardised.fit(train, X, y, missing=False)


@dataclass(frozen=True)
class BoostedQuantiles(PerLevel):
    """LightGBM's gradient-boosted trees under the pinball loss. Features may have missing values.

    Parameters
    ----------
    trees, learning_rate, leaves
        The number of trees, the share of each that is added, and the leaves of each.
    leaf_size : int, optional
        The fewest rows in a leaf. The default is 40, or more at levels beyond 0.05 and 0.95 so that
        two rows lie past the quantile, but at most a tenth of all rows.

    Examples
    --------
    >>> from simstudy.methods.conformal import quantile_conformal
    >>> x = np.arange(400.0)
    >>> sets = quantile_conformal(x, x + x % 9, [200], quantile_learner=BoostedQuantiles(), rng=1)
    >>> sets.contains([204]).tolist()
    [True]
    """

    trees: Size = 200
    learning_rate: Positive = 0.1
    leaves: Annotated[int, Interval(ge=2, le=131_072)] = 4
    leaf_size: Size | None = None

    takes_features = True

    def train_at(self, X: Features, y: FloatArray, level: float, seed: int) -> Model:
        try:
            import lightgbm
        except OSError as error:
            raise StudyError(
                "the default quantile learner needs LightGBM, which could not be loaded. It needs "
                "the system's OpenMP library: run `brew install libomp` on macOS or `apt install "
                "libgomp1` on Debian, or use ForestQuantiles (quantile_learner=quantile_forest), "
                f"which does without. The error was: {error}"
            ) from error

        # A leaf should hold about two rows beyond the quantile.
        leaf_size = max(LEAF_SIZE, round(2 / min(level, 1 - level)))
        settings = {
            "objective": "quantile",
            "alpha": level,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_size or min(leaf_size, 1 + len(y) // 10),
            "seed": seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }

        def train(Z: FloatArray, response: FloatArray) -> _Booster:
            # LightGBM starts from the outcomes' own quantile. If few rows or none lie beyond that,
            # nearly all have the same gradient, and the trees find no useful split.
            may_stall = leaf_size > LEAF_SIZE or _has_tied_end(response)
            start = _winsorised_mean(response) if may_stall else None
            scores = None if start is None else np.full(len(Z), start)
            rows = lightgbm.Dataset(Z, response, init_score=scores)
            booster = lightgbm.train(settings, rows, self.trees, keep_training_booster=True)
            return _Booster(booster, start or 0.0)

        return _Standardised.fit(train, X, y, missing=True)


def _has_tied_end(y: FloatArray) -> bool:
    return bool((y == y.min()).sum() > 1 or (y == y.max()).sum() > 1)


def _winsorised_mean(y: FloatArray) -> float:
    return float(y.clip(*np.quantile(y, [0.01, 0.99], method="nearest")).mean())


@dataclass(frozen=True, eq=False, slots=True)
class _Booster:
    booster: Any
    start: float

    def predict(self, X: FloatArray) -> FloatArray:
        return self.start + self.booster.predict(X, num_threads=1)


@dataclass(frozen=True)
class ForestQuantiles(AllLevels):
    """A quantile regression forest. One fit serves every level.

    Parameters
    ----------
    trees : int
        Each leaf keeps one of its outcomes, so extreme levels need many trees.
    leaf_size : int
        The fewest rows in a leaf.
    feature_share : float
        The share of the columns that each split may choose from.

    References
    ----------
    Meinshausen (2006). Quantile regression forests. JMLR 7.

    Examples
    --------
    >>> from simstudy.methods.conformal import quantile_conformal
    >>> x = np.arange(400.0)
    >>> sets = quantile_conformal(x, x + x % 9, [200], quantile_learner=ForestQuantiles(), rng=1)
    >>> sets.contains([204]).tolist()
    [True]
    """

    trees: Size = 100
    leaf_size: Size = 40
    feature_share: Annotated[float, Interval(gt=0, le=1)] = 1.0

    random = True

    def train(self, X: Features, y: FloatArray, seed: int) -> Model:
        from quantile_forest import RandomForestQuantileRegressor

        forest = RandomForestQuantileRegressor(
            self.trees,
            min_samples_leaf=self.leaf_size,
            max_features=float(self.feature_share),
            random_state=seed,
        )
        return _Standardised.fit(forest.fit, X, y, missing=False)
