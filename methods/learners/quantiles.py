"""Quantile regressors: linear, boosted and forest."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Positive, Size

from .base import Learner, Model, check_predictions, fit_any, predict, require_finite
from .linear import LinearModel, centre_columns


class QuantileLearner(Learner):
    task = "quantile regressor"

    @abstractmethod
    def fit_levels(
        self, X: FloatArray, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[FloatArray], FloatArray]:
        """Fit through `fit_any`. The result maps points to one row of quantiles per level."""


class PerLevel(QuantileLearner):
    """A learner that minimises the pinball loss, with one fit for each level."""

    @abstractmethod
    def train_at(self, X: FloatArray, y: FloatArray, level: float, seed: int) -> Model: ...

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return self.train_at(X, y, 0.5, seed)

    def fit_levels(
        self, X: FloatArray, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[FloatArray], FloatArray]:
        models = [fit_any(_AtLevel(self, level), X, y, seed, role) for level in levels]
        return lambda points: np.array([predict(model, points) for model in models])


@dataclass(frozen=True)
class _AtLevel(Learner):
    learner: PerLevel
    level: float

    random = True

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        return self.learner.train_at(X, y, self.level, seed)


@dataclass(frozen=True, eq=False, slots=True)
class _Standardised:
    """A model fitted in standard units. Solvers have absolute tolerances, and trees use float32."""

    model: Any = field(repr=False)
    means: FloatArray
    scales: FloatArray
    centre: float
    spread: float

    @classmethod
    def of(
        cls, train: Callable[[FloatArray, FloatArray], Any], X: FloatArray, y: FloatArray
    ) -> "_Standardised":
        require_finite(X, y)
        Z, means = centre_columns(X)
        scales = np.sqrt((Z**2).mean(axis=0))
        scales[scales == 0] = 1.0
        centre = float(np.median(y))
        deviations = np.abs(y - centre)
        spread = float(np.median(deviations) or deviations.mean() or 1.0)
        return cls(train(Z / scales, (y - centre) / spread), means, scales, centre, spread)

    def predict(self, X: FloatArray, **options: Any) -> FloatArray:
        if not np.isfinite(X).all():
            raise ValueError("the points to predict at hold NaN or infinite values")
        standard = self.model.predict((X - self.means) / self.scales, **options)
        return self.centre + self.spread * standard


@dataclass(frozen=True)
class LinearQuantiles(PerLevel):
    """Unpenalised linear quantile regression with an intercept (Koenker and Bassett, 1978)."""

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

        return _Standardised.of(train, X, y)


@dataclass(frozen=True)
class BoostedQuantiles(PerLevel):
    """LightGBM's gradient-boosted trees under the pinball loss.

    By default a leaf holds at least 40 rows, or a tenth of them all if that is fewer.
    """

    trees: Size = 200
    learning_rate: Positive = 0.1
    leaves: Annotated[int, Interval(ge=2, le=131_072)] = 4
    leaf_size: Size | None = None

    def train_at(self, X: FloatArray, y: FloatArray, level: float, seed: int) -> Model:
        import lightgbm

        settings = {
            "objective": "quantile",
            "alpha": level,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_size or min(40, 1 + len(y) // 10),
            "seed": seed,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }

        def train(Z: FloatArray, response: FloatArray) -> _Booster:
            rows = lightgbm.Dataset(Z, response)
            return _Booster(lightgbm.train(settings, rows, self.trees, keep_training_booster=True))

        return _Standardised.of(train, X, y)


@dataclass(frozen=True, eq=False, slots=True)
class _Booster:
    booster: Any

    def predict(self, X: FloatArray) -> FloatArray:
        return self.booster.predict(X, num_threads=1)


@dataclass(frozen=True)
class ForestQuantiles(QuantileLearner):
    """A quantile regression forest (Meinshausen, 2006). One fit serves every level.

    Each leaf keeps one of its outcomes, so extreme levels need many trees.
    """

    trees: Size = 100
    leaf_size: Size = 40
    feature_share: Annotated[float, Interval(gt=0, le=1)] = 1.0

    random = True

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> Model:
        from quantile_forest import RandomForestQuantileRegressor

        forest = RandomForestQuantileRegressor(
            self.trees,
            min_samples_leaf=self.leaf_size,
            max_features=float(self.feature_share),
            random_state=seed,
        )
        return _Standardised.of(forest.fit, X, y)

    def fit_levels(
        self, X: FloatArray, y: FloatArray, levels: tuple[float, ...], seed: int, role: str
    ) -> Callable[[FloatArray], FloatArray]:
        forest = fit_any(self, X, y, seed, role)
        return lambda points: _forest_quantiles(forest, points, levels)


@shared
def _forest_quantiles(forest: Any, X: FloatArray, levels: tuple[float, ...]) -> FloatArray:
    if len(X) == 0:
        return np.empty((len(levels), 0))
    return (
        check_predictions(forest.predict(X, quantiles=list(levels))).reshape(len(X), len(levels)).T
    )
