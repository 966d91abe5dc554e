"""Intervals for a potential outcome: weighted split conformal within one arm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from simstudy.contracts.data import Observational, Population
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.features import Features, as_plain
from simstudy.parameters import Proportion

from ..common.calibration import CalibratedSets, calibrate_weighted
from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.options import spread_options
from ..common.scores import Band, Points, Quantiles, Score
from ..common.splitting import Split, take_parts
from ..common.weights import Probabilities, SelectionModel, Weighting, Weights
from ..learners.fitting import Classifier, OptionalQuantileRegressor, QuantileRegressor

ARMS: tuple[Population, Population] = ("controls", "treated")
ARM: Literal[0, 1] = 1
# A unit whose outcome is seen needs the other arm's, among units like itself.
MISSING_OUTCOMES: tuple[tuple[int, Population], ...] = ((1, "controls"), (0, "treated"))


class ArmOptions(NamedTuple):
    """What every interval for a counterfactual or an effect is fitted with."""

    quantile_learner: QuantileRegressor = QUANTILE_LEARNER
    # For Y(0), if it is to have another model than Y(1).
    control_learner: OptionalQuantileRegressor = None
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

    def needs_rows(self, *tasks: tuple[int, Population]) -> bool:
        """Whether anything remains to be fitted for these pairs of an arm and a population."""
        return any(
            self.scores[arm].needs_rows or (population != ARMS[arm] and self.propensity.needs_rows)
            for arm, population in tasks
        )

    def predict(
        self, split: Split, arm: int, population: Population, X_new: Features, alpha: float
    ) -> CalibratedSets:
        """Sets for Y(arm) at points that are drawn from `population`."""
        X, treated = self.data.features, self.data.treated
        train, calibration = (rows_in_arm(treated, rows, arm) for rows in split)
        if len(train) == 0 and self.scores[arm].needs_rows:
            raise ValueError(
                f"none of the {len(split.train)} training rows is among the {ARMS[arm]}"
            )
        parts = take_parts(X, self.data.y, train, calibration)
        at = parts.X_calibration, X_new
        band, new_band = self.scores[arm].bands(
            parts.X_train, parts.y_train, at, alpha, self.seed, ARMS[arm]
        )
        if population == ARMS[arm]:
            weights = Weights(np.ones(len(calibration)), np.ones(len(X_new)))
        else:
            odds = self.propensity.fit(X, treated, split.train, self.seed)
            everyone = population == "everyone"
            target = (
                split.calibration if everyone else rows_in_arm(treated, split.calibration, 1 - arm)
            )
            selection = odds if arm == 1 else odds.complement()
            weights = selection.weigh(*at, X[target], everyone=everyone)
        scores = band.scores(parts.y_calibration)
        return calibrate_weighted(scores, new_band, weights, alpha, self.seed)

    def predict_test_points(self, split: Split, arm: int, alpha: float) -> CalibratedSets:
        sets = self.predict(split, arm, self.data.population, self.data.features_test, alpha)
        return replace(sets, target=f"y{arm}")


def model_arms(
    data: Observational,
    weighting: Weighting,
    known: Probabilities | None,
    options: ArmOptions,
    seed: int,
    as_given: bool = False,
) -> Counterfactuals:
    """CQR in each arm, weighted by the propensity."""
    classifier = options.propensity_learner
    propensity = SelectionModel("propensity", weighting, known, classifier, as_given=as_given)
    treated = Quantiles(options.quantile_learner)
    controls = treated if options.control_learner is None else Quantiles(options.control_learner)
    return Counterfactuals(data, (controls, treated), propensity, seed)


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
        return [Band(centre, centre, prediction=centre) for centre in centres]
