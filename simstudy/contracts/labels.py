"""Class labels, and what a classification method sees."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from simstudy.contracts.data import WithFeatures
from simstudy.numerics.arrays import FloatArray, IntArray, require_same_index
from simstudy.numerics.features import Given

LabelArray = NDArray[np.generic]


@dataclass(frozen=True, eq=False)
class Classification(WithFeatures):
    """Rows with class labels, for training and calibration together, and the points to label.

    Parameters
    ----------
    X, X_test : array or DataFrame
        Features, as for `Prediction`.
    y : array-like
        One label for each row of X: text, whole numbers, booleans or a pandas categorical.
    classes : array-like, optional
        Every label that can occur. By default the categories of `y`, or else its sorted values.

    Examples
    --------
    >>> Classification([[0.0], [1.0]], ["dog", "cat"], [[0.5]]).classes.tolist()
    ['cat', 'dog']
    """

    X: FloatArray | Given
    y: LabelArray
    X_test: FloatArray | Given
    classes: LabelArray = None  # type: ignore[assignment]

    # For a scenario that draws something else.
    advice = "if a table's classes are coded as numbers, list the response in `categorical`"

    def __post_init__(self) -> None:
        require_same_index(X=self.X, y=self.y)
        self.conform_features()
        y = as_labels(self.y, "y", length=self.X.shape[0])
        object.__setattr__(self, "classes", list_classes(self.y, self.classes))
        object.__setattr__(self, "y", y)


def as_labels(values: ArrayLike, name: str, *, length: int | None = None) -> LabelArray:
    """A read-only vector of labels of one kind, none of them missing."""
    # As objects, or NumPy would make text of the 1 and the NaN in ["a", 1, nan].
    labels = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must be a vector of labels, but its shape is {labels.shape}")
    if length is not None and len(labels) != length:
        raise ValueError(f"{name} has {len(labels)} values where {length} are needed")
    if labels.dtype.kind not in "biuU" and (missing := pd.isna(labels)).any():
        raise ValueError(f"{name}[{missing.argmax()}] is missing; every row needs a label")
    if labels.dtype == object:
        kind = pd.api.types.infer_dtype(labels)
        if kind == "mixed-integer":
            raise ValueError(f"{name} mixes numbers with other labels; make them all text")
        if kind in ("string", "integer", "floating", "mixed-integer-float", "boolean"):
            labels = np.array(labels.tolist())
    if labels.flags.writeable:
        labels = labels.view()
        labels.flags.writeable = False
    return labels


def list_classes(y: ArrayLike, classes: ArrayLike | None = None) -> LabelArray:
    """`classes`, which must hold all of `y`; by default y's categories or its sorted values."""
    if classes is None and isinstance(dtype := getattr(y, "dtype", None), pd.CategoricalDtype):
        classes = dtype.categories
    labels = as_labels(y, "y")
    if classes is None:
        if labels.dtype.kind == "f" and (fractions := labels[labels % 1 != 0]).size:
            raise ValueError(
                f"y holds measurements such as {fractions[0]:g}; if they are classes, "
                "make it a pandas categorical or give `classes`"
            )
        return find_distinct(labels)
    listed = as_labels(classes, "classes")
    if (absent := labels[find_classes(labels, listed) < 0]).size:
        raise ValueError(f"y holds '{absent[0]}', which is not among the classes {listed.tolist()}")
    return listed


def find_distinct(labels: LabelArray) -> LabelArray:
    """The different labels, sorted."""
    try:
        return as_labels(pd.factorize(labels, sort=True)[1], "classes")
    except TypeError:
        raise ValueError(f"labels such as {labels[0]!r} have no order; make them text") from None


def name_columns(table: object) -> LabelArray | None:
    """The column labels of a DataFrame, unless they are the numbers that pandas makes up."""
    columns = getattr(table, "columns", None)
    if columns is None or (isinstance(columns, pd.RangeIndex) and columns.start == 0):
        return None
    return as_labels(columns, "the columns")


def find_classes(labels: LabelArray, classes: LabelArray) -> IntArray:
    """The place of each label among `classes`, or -1. True is 1 and False is 0."""
    if len(labels) and (labels.dtype.kind in "biuf") != (classes.dtype.kind in "biuf"):
        raise ValueError(
            f"labels such as {labels[:1].tolist()[0]!r} cannot be matched with the classes "
            f"{classes[:5].tolist()}; give `classes`, in the order of the columns"
        )
    # Values are numbered as they first appear, so the classes get their own places.
    own, places = np.split(pd.factorize(np.concatenate([classes, labels]))[0], [len(classes)])
    if (is_repeat := own != np.arange(len(own))).any():
        raise ValueError(f"the class '{classes[is_repeat.argmax()]}' is listed twice")
    return np.where(places < len(classes), places, -1)
