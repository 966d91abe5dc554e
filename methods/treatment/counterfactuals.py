"""Intervals for a potential outcome: weighted split conformal within one arm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from simstudy.contracts.data import Observational, Population
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.features import Features, as_numbers, as_plain
from simstudy.parameters import Proportion

from ..common.calibration import CalibratedSets, calibrate_weighted
from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.options import spread_options
from ..common.scores import Band, Points, Quantiles, Score
from ..common.splitting import Split, take_parts
from ..common.weights import Probabilities, SelectionModel, Weighting, Weights
from ..learners.fitting import Classifier, QuantileRegressor

ARMS: tuple[Population, Population] = ("controls", "treated")
ARM: Literal[0, 1] = 1


class ArmOptions(NamedTuple):
    """What every interval for a counterfactual or an effect is fitted with."""

    quantile_learner: QuantileRegressor = QUANTILE_LEARNER
    propensity_learner: Classifier = WEIGHT_LEARNER
    train_share: Proportion = TRAIN_SHARE


takes_arm_options = spread_options("options", ArmOptions())


@shared
def rows_in_arm(treated: BoolArray, rows: IntArray, arm: int) -> IntArray:
    return rows[treated[rows] == arm]


@dataclass(frozen=True, eq=False, slots=True)
class Counterfactuals:
    """The labelled units, with the score of each arm and the propensity that weights it."""

    data: Observational
    scores: tuple[Score, Score]
    propensity: SelectionModel
    seed: int

    def predict(
        self, split: Split, arm: int, population: Population, X_new: FloatArray, alpha: float
    ) -> CalibratedSets:
        """Sets for Y(arm) at points that are drawn from `population`."""
        train, calibration = (rows_in_arm(self.data.treated, rows, arm) for rows in split)
        if len(train) == 0:
            raise ValueError(
                f"none of the {len(split.train)} training rows is among the {ARMS[arm]}"
            )
        parts = take_parts(self.data.X, self.data.y, train, calibration)
        at = parts.X_calibration, X_new
        band, new_band = self.scores[arm].bands(
            parts.X_train, parts.y_train, at, alpha, self.seed, ARMS[arm]
        )
        if population == ARMS[arm]:
            weights = Weights(np.ones(len(calibration)), np.ones(len(X_new)))
        else:
            treated = self.propensity.fit(self.data.X, self.data.treated, split.train, self.seed)
            selection = treated if arm == 1 else treated.complement()
            weights = selection.weights(*map(as_numbers, at), everyone=population == "everyone")
        scores = band.scores(parts.y_calibration)
        return calibrate_weighted(scores, new_band, weights, alpha, self.seed)

    def predict_test_points(self, split: Split, arm: int, alpha: float) -> CalibratedSets:
        sets = self.predict(split, arm, self.data.population, self.data.X_test, alpha)
        return replace(sets, target=f"y{arm}")


def model_arms(
    data: Observational,
    weighting: Weighting,
    known: Probabilities | None,
    options: ArmOptions,
    seed: int,
) -> Counterfactuals:
    """CQR in each arm, weighted by the propensity."""
    propensity = SelectionModel("propensity", weighting, known, options.propensity_learner)
    return Counterfactuals(data, (Quantiles(options.quantile_learner),) * 2, propensity, seed)


@dataclass(frozen=True, slots=True)
class TrueMeanScore:
    """|y - mu(x)|, where `mean` gives the true mean of an arm's outcome."""

    mean: Callable[[FloatArray, int], FloatArray]
    arm: int

    needs_rows = True

    def bands(
        self, X: Features, y: FloatArray, at: Points, alpha: float, seed: int, role: str
    ) -> list[Band]:
        centres = [self.mean(as_plain(points), self.arm) for points in at]
        return [Band(centre, centre) for centre in centres]
