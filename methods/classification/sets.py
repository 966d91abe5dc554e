"""From class probabilities to calibrated sets of labels."""

from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from simstudy.answers.labels import LabelSets
from simstudy.contracts.labels import Classification, LabelArray, find_classes
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray

from ..common.calibration import Calibration, calibrate_scores, pivot_point
from ..common.groups import Strata
from ..common.splitting import Split, take_parts
from ..learners.base import Learner
from .probabilities import Chances, fit_classes, predict_classes
from .scores import LabelScore

# Scores are computed so many at a time, which stay in the processor's cache.
BLOCK = 32_768


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class CalibratedLabels(LabelSets):
    """`LabelSets` for one data set, with what they were made from.

    Attributes
    ----------
    mask : ndarray of bool
        Whether each test point's set holds each class.
    classes : ndarray
        The label of each column.
    probabilities : ndarray
        The fitted probability of each class at each test point.
    quantile : float or ndarray
        The largest score that a set admits: one number, one for each class, or one for each test
        point as a column.

    Examples
    --------
    >>> x = np.arange(100.0)
    >>> sets = conformal_labels(x, np.where(x < 50, "low", "high"), [5, 95], rng=1)
    >>> sets.prediction.tolist()
    ['low', 'high']
    """

    classes: LabelArray
    probabilities: FloatArray
    quantile: FloatArray | float

    @property
    def prediction(self) -> LabelArray:
        """The likeliest label of each test point."""
        return self.classes[self.probabilities.argmax(axis=1)]

    def __str__(self) -> str:
        return str(self._tabulate())

    def _repr_html_(self) -> str | None:
        return self._tabulate()._repr_html_()

    def _tabulate(self) -> pd.DataFrame:
        return pd.DataFrame({"prediction": self.prediction, "labels": self.labels()}, self.index)


@dataclass(frozen=True, eq=False, slots=True)
class Probabilities:
    """A classifier's output at the calibration rows, whose true columns are `y`, and at test."""

    held_out: FloatArray
    y: IntArray
    test: FloatArray
    classes: LabelArray

    @classmethod
    def match(
        cls, held_out: Chances, y: LabelArray, test: Chances, known: LabelArray
    ) -> "Probabilities":
        """A column for each class that is `known` or that the classifier has, by label."""
        own, own_at_test = held_out.label_columns(known), test.label_columns(known)
        if set(own.tolist()) != set(own_at_test.tolist()):
            raise ValueError(
                f"the probabilities have the classes {own[:8].tolist()} at the calibration rows "
                f"and {own_at_test[:8].tolist()} at the test points"
            )
        absent = known[find_classes(known, own) < 0]
        if len(absent) == len(known):
            raise ValueError(
                f"the probabilities are of the classes {own[:8].tolist()}, "
                f"but the labels are {known[:8].tolist()}"
            )
        classes = known if len(own) + len(absent) == len(known) else np.concatenate([own, absent])
        return cls(
            held_out.spread(own, classes),
            find_classes(y, classes),
            test.spread(own_at_test, classes),
            classes,
        )


def calibrate_classifier(
    data: Classification,
    learner: Learner,
    score: LabelScore,
    rows: Split,
    alpha: float,
    seed: int,
    *,
    by_class: bool = False,
    strata: Strata | None = None,
    exchangeable: bool = True,
) -> CalibratedLabels:
    """Fit the classifier to the training rows and calibrate the score on the others."""
    labels = cast(FloatArray, data.y)
    X, y, X_calibration, y_calibration = take_parts(data.features, labels, *rows)
    if not len(y_calibration):
        raise ValueError("there are no rows left for calibration")
    model = fit_classes(learner, X, y, seed)
    held_out, test = (predict_classes(model, each) for each in (X_calibration, data.features_test))
    return calibrate_labels(
        Probabilities.match(held_out, y_calibration, test, data.classes),
        score,
        alpha,
        seed,
        by_class=by_class,
        strata=strata and strata.of(rows.calibration),
        exchangeable=exchangeable,
    )


def draw_uniforms(m: int, n_test: int, seed: int) -> tuple[FloatArray, FloatArray]:
    """One for each calibration row and test point, the same for every method of a replication."""
    rng = stream(seed, "label uniforms")
    return rng.random(m), rng.random(n_test)


def calibrate_labels(
    given: Probabilities,
    score: LabelScore,
    alpha: float,
    seed: int,
    *,
    by_class: bool = False,
    strata: Strata | None = None,
    exchangeable: bool = True,
) -> CalibratedLabels:
    """Each set holds the labels that score at most Q+ of their group's calibration scores."""
    if by_class and strata is not None:
        raise ValueError("calibrate either by_class or within groups, not both")
    m, classes, test = len(given.y), given.classes, given.test
    uniforms, test_uniforms = draw_uniforms(m, len(test), seed)
    own = given.held_out[np.arange(m), given.y, None]
    scores = np.empty(m)
    for block in _cut_blocks(given.held_out):
        scores[block] = score(own[block], given.held_out[block], uniforms[block])[:, 0]
    groups = None if strata is None else strata.at_test_points()
    if by_class:
        strata = Strata(given.y, np.arange(len(classes)), classes.astype(str), "class")
    calibration = calibrate_scores(scores, alpha, exchangeable, strata)
    quantile = calibration.quantile if groups is None else np.c_[calibration.quantile]
    mask, limits = np.empty(test.shape, bool), np.broadcast_to(quantile, test.shape)
    for block in _cut_blocks(test):
        rows = test[block]
        np.less_equal(score(rows, rows, test_uniforms[block]), limits[block], out=mask[block])
    return CalibratedLabels(
        mask,
        pivot=partial(_pivot, calibration, score, given, test_uniforms, by_class, seed),
        groups=groups,
        classes=classes,
        probabilities=test,
        quantile=quantile,
        guarantee=calibration.guarantee,
        extras=calibration.extras,
    )


def _cut_blocks(matrix: FloatArray) -> list[slice]:
    step = max(BLOCK // matrix.shape[1], 1)
    return [slice(start, start + step) for start in range(0, len(matrix), step)]


def _pivot(
    calibration: Calibration,
    score: LabelScore,
    given: Probabilities,
    uniforms: FloatArray,
    by_class: bool,
    seed: int,
    y: LabelArray,
) -> float:
    point, smoothing = pivot_point(len(y), seed)
    at = slice(point, point + 1)
    (column,) = find_classes(np.asarray(y)[at], given.classes)
    if column < 0:
        return 0.0
    own = score(given.test[at], given.test[at], uniforms[at])[0, column]
    return calibration.p_value(own, column if by_class else point, smoothing)
