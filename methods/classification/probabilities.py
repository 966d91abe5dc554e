"""The probability of every class, from any classifier that is fitted here or was elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.labels import as_probabilities
from simstudy.contracts.labels import (
    LabelArray,
    as_labels,
    find_classes,
    find_distinct,
    name_columns,
)
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, Given, as_given, as_numbers

from ..learners.base import (
    Estimator,
    Learner,
    Pretrained,
    fit_any,
    predict,
    require_finite,
    require_same_order,
)

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


class Chances(NamedTuple):
    """Points by `classes`, which are None if the columns came without labels."""

    matrix: FloatArray
    classes: LabelArray | None

    @classmethod
    def of(cls, values: ArrayLike, name: str, classes: ArrayLike | None = None) -> "Chances":
        """A vector holds the probability of the second of two classes."""
        matrix, columns = np.asarray(values, np.float64), name_columns(values)
        if matrix.ndim == 1 or matrix.shape[1:] == (1,):
            matrix, columns = np.column_stack([1 - matrix, matrix]), None
        listed = columns if classes is None else as_labels(classes, "classes")
        if columns is not None and listed is not None and not np.array_equal(columns, listed):
            raise ValueError(f"{name} has the columns {columns.tolist()}, not {listed.tolist()}")
        if not len(matrix):
            raise ValueError(f"{name} has no rows")
        width = None if listed is None else len(listed)
        return cls(as_probabilities(matrix, name, width).view(), listed)

    def label_columns(self, known: LabelArray) -> LabelArray:
        """The classes of the columns. Unlabelled ones are those `known`, if there is no doubt."""
        if self.classes is not None:
            return self.classes
        width = self.matrix.shape[1]
        if len(known) == width and np.array_equal(known, np.sort(known)):
            return known
        if known.dtype.kind in "iuf" and known.min() == 0 and np.isin(known, range(width)).all():
            return np.arange(width)
        raise ValueError(
            f"the classes of {width} columns of probabilities are in doubt, as y has "
            f"{known[:8].tolist()}; name the columns, in a DataFrame or as classes"
        )

    def spread(self, own: LabelArray, classes: LabelArray) -> FloatArray:
        """The columns, labelled `own`, in the order of `classes`. The other classes get 0."""
        if own.tolist() == classes.tolist():
            return self.matrix
        matrix = np.zeros((len(self.matrix), len(classes)))
        matrix[:, find_classes(own, classes)] = self.matrix
        return matrix


ClassModel = Callable[[Features], Chances]


@dataclass(frozen=True, eq=False, slots=True)
class MultinomialModel:
    pipeline: "Pipeline"

    def predict(self, X: FloatArray) -> FloatArray:
        return self.predict_classes(X)[:, 1]

    def predict_classes(self, X: FloatArray) -> FloatArray:
        return self.pipeline.predict_proba(X)


@dataclass(frozen=True)
class Multinomial(Learner):
    """Logistic regression for any number of classes, with N(0, 1) priors on standardised slopes.

    It is the default classifier for label sets. Categories and text are encoded, and the units of
    a column do not matter.

    Examples
    --------
    >>> model = Multinomial().train(np.arange(6.0)[:, None], np.array([0, 0, 1, 1, 2, 2]), 0)
    >>> model.predict_classes(np.array([[0.0], [5.0]])).argmax(axis=1).tolist()
    [0, 2]
    """

    task = "classifier"

    def train(self, X: FloatArray, y: FloatArray, seed: int) -> MultinomialModel:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        require_finite(X)
        pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return MultinomialModel(pipeline.fit(X, y))


CLASSIFIER = Multinomial()


@shared
def fit_classes(learner: Learner, X: Features, y: LabelArray, seed: int) -> ClassModel:
    """A function from points to the probabilities of the classes that the learner has seen."""
    estimator: Given = getattr(learner, "estimator", None)
    if not learner.needs_rows:
        model = learner.function if isinstance(learner, Pretrained) else estimator
        if isinstance(model, list | tuple):
            raise ValueError("label sets need one pretrained model for all classes, not a list")
        return partial(_call, model, getattr(model, "classes_", None))
    seen = find_distinct(y)
    if len(seen) == 1:
        return lambda points: Chances(np.ones((len(points), 1)), seen)
    if estimator is None:
        return _fit_own(learner, X, find_classes(y, seen).astype(np.float64), seen, seed)
    is_coded = _needs_codes(estimator, y)
    labels: Given = find_classes(y, seen) if is_coded else y
    fitted: Given = fit_any(learner, X, labels, seed, "split")
    classes = seen if is_coded else fitted.estimator.classes_
    return lambda points: _call(fitted.estimator, classes, fitted.read(points))


@shared
def predict_classes(model: ClassModel, X: Features) -> Chances:
    return model(X)


def _fit_own(
    learner: Learner, X: Features, codes: FloatArray, seen: LabelArray, seed: int
) -> ClassModel:
    if len(seen) > 2 and not isinstance(learner, Multinomial):
        raise ValueError(
            f"{learner} tells two classes apart, and there are {len(seen)}; "
            "use the default learner or a scikit-learn classifier"
        )
    model = fit_any(learner, X, codes, seed, "split")
    if isinstance(model, MultinomialModel):
        return lambda points: Chances(model.predict_classes(as_numbers(points)), seen)
    return lambda points: Chances.of(predict(model, points), "predictions", seen)


def _needs_codes(estimator: Estimator, y: LabelArray) -> bool:
    """Other estimators get the labels themselves, to which settings such as class_weight refer."""
    parts = [estimator, *estimator.get_params().values()]
    is_xgboost = any(type(part).__module__.startswith("xgboost") for part in parts)
    return (
        is_xgboost or y.dtype.kind not in "biufU" or (y.dtype.kind == "f" and bool((y % 1).any()))
    )


def _call(model: Given, classes: ArrayLike | None, X: Features) -> Chances:
    function: Given = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
    given = as_given(X)
    result = function(given)
    require_same_order(given, result)
    chances = Chances.of(result, "the classifier's output", classes)
    if len(chances.matrix) != len(X):
        raise ValueError(f"the classifier gave {len(chances.matrix)} rows for {len(X)} points")
    return chances
