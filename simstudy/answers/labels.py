"""Sets of class labels, and the truth that they are scored against."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.outcomes import Groups
from simstudy.answers.tallies import Curve, Ragged, Tallies, named_tallies, pivot_tallies
from simstudy.contracts.draw import value_of
from simstudy.contracts.labels import (
    LabelArray,
    as_labels,
    find_classes,
    list_classes,
    name_columns,
)
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray, require_index
from simstudy.numerics.compiled import compiled, compiled_sums

SetScore = tuple[int, float, float, int, float, ArrayLike | None, dict[str, float | Curve]]


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    """The test points' true labels, with what else a scenario knows about them.

    Parameters
    ----------
    y : array-like
        One label for each test point.
    classes : array-like, optional
        Every label that can occur. They are the columns of `LabelSets` that name none.
    probabilities : array, optional
        Test points by `classes`. With them, each point's coverage is computed instead of counted.
    groups : dict of Groups, optional
        Each entry adds a curve of coverage and one of size.

    Examples
    --------
    >>> Labels(["b", "a"], classes=["a", "b", "c"]).y.tolist()
    ['b', 'a']
    """

    y: LabelArray
    classes: LabelArray | None = None
    probabilities: FloatArray | None = None
    groups: Mapping[str, Groups] | None = None

    def __post_init__(self) -> None:
        if self.classes is not None:
            object.__setattr__(self, "classes", list_classes(self.y, self.classes))
        object.__setattr__(self, "y", as_labels(self.y, "the true labels"))
        if self.probabilities is not None:
            if self.classes is None:
                raise ValueError("true probabilities need the `classes` of their columns")
            chances = as_probabilities(self.probabilities, "probabilities", len(self.classes))
            if len(chances) != len(self.y):
                raise ValueError(f"{len(self.y)} labels cannot have {len(chances)} probabilities")
            object.__setattr__(self, "probabilities", chances)


def as_probabilities(values: ArrayLike, name: str, columns: int | None = None) -> FloatArray:
    """Points by classes, each row adding up to 1 but for rounding."""
    matrix = np.ascontiguousarray(values, np.float64)
    if matrix.ndim != 2 or matrix.shape[1] != (columns or matrix.shape[1]):
        raise ValueError(
            f"{name} must have a row for each point and a column for each of "
            f"{columns or 'the'} classes, but its shape is {matrix.shape}"
        )
    if (row := _find_faulty_row(matrix)) >= 0:
        raise ValueError(
            f"{name} must be at least 0 and add up to 1 in each row, but row {row} adds up to "
            f"{matrix[row].sum():g} and its least is {matrix[row].min():g}"
        )
    return matrix


@compiled_sums
def _find_faulty_row(matrix: FloatArray) -> int:
    for i in range(len(matrix)):
        total, negatives = 0.0, 0
        for j in range(matrix.shape[1]):
            total += matrix[i, j]
            negatives += matrix[i, j] < 0
        # Probabilities are often saved to two or three decimals.
        if negatives or not abs(total - 1) <= 0.05:
            return i
    return -1


@compiled
def _count_labels(mask: BoolArray) -> FloatArray:
    sizes = np.empty(len(mask))
    for i in range(len(mask)):
        size = 0
        for j in range(mask.shape[1]):
            size += mask[i, j]
        sizes[i] = size
    return sizes


@dataclass(frozen=True, eq=False, slots=True)
class LabelSets(Answer):
    """One set of class labels for each test point.

    The truth is the test points' labels, or `Labels`. A set's length is its size. The summary
    also has `empty_set_share` and `singleton_share`, and the curves `coverage_by_class` and
    `length_by_class` go by the true class. A true label that is no column is a miss.

    Parameters
    ----------
    mask : boolean array or DataFrame
        Test points by classes: whether each set holds each class.
    classes : array-like, optional
        The label of each column, such as a classifier's `classes_`. By default the columns of a
        DataFrame, or else the classes that the truth lists, or else 0, 1, 2 and so on.
    pivot : callable, optional
        Takes the true labels and returns p-values for as many of the points as it likes.
    groups : dict of Groups, optional
        The method's own groups of test points. Each adds a curve of coverage and one of size.
    index : pandas.Index, optional
        The labels of the test points. `contains` refuses a Series that has others.
    target, guarantee, extras
        As for every `Answer`.

    Examples
    --------
    >>> sets = LabelSets([[True, False], [True, True]], classes=["cat", "dog"])
    >>> sets.labels()
    [['cat'], ['cat', 'dog']]
    >>> sets.contains(["dog", "dog"]).tolist()
    [False, True]
    """

    mask: BoolArray
    classes: LabelArray | None = None
    pivot: Callable[[LabelArray], ArrayLike | None] | None = None
    groups: Mapping[str, Groups] | None = None
    index: pd.Index | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        mask, classes = np.asarray(self.mask), self.classes
        if mask.ndim != 2 or mask.dtype != bool:
            raise ValueError(
                "mask must hold True or False for each test point and class, but it holds "
                f"{mask.dtype} in the shape {mask.shape}"
            )
        if (columns := name_columns(self.mask)) is not None:
            if classes is not None and list(classes) != list(columns):
                raise ValueError("the columns of the mask and `classes` differ")
            classes = columns
        if classes is not None:
            object.__setattr__(self, "classes", as_labels(classes, "classes", length=mask.shape[1]))
        object.__setattr__(self, "mask", mask)

    def lengths(self) -> FloatArray:
        """The number of labels in each set."""
        return _count_labels(np.ascontiguousarray(self.mask))

    def labels(self) -> list[list[object]]:
        """The labels in each set."""
        classes = self._columns(None)
        return [classes[row].tolist() for row in self.mask]

    def to_frame(self) -> pd.DataFrame:
        """The mask with the classes as its columns."""
        return pd.DataFrame(self.mask, self.index, self._columns(None))

    def contains(self, y: ArrayLike) -> BoolArray:
        """Whether each point's set holds its label in `y`. A class never seen is in no set."""
        require_index(self.index, y)
        labels = as_labels(y, "y", length=len(self.mask))
        columns = self._find_columns(labels, None)
        _refuse_misspelt(labels[columns < 0], self._columns(None))
        return self._look_up(columns)

    def _columns(self, listed: LabelArray | None) -> LabelArray:
        if self.classes is not None or listed is None:
            return np.arange(self.mask.shape[1]) if self.classes is None else self.classes
        if len(listed) != self.mask.shape[1]:
            raise ValueError(
                f"the mask has {self.mask.shape[1]} columns for {len(listed)} classes; "
                "give `classes`, in the order of the columns"
            )
        return listed

    def _find_columns(self, labels: LabelArray, listed: LabelArray | None) -> IntArray:
        columns = find_classes(labels, self._columns(listed))
        if self.classes is None and (columns < 0).any():
            raise ValueError(
                f"the label {labels[columns.argmin()]} is no column number from 0 to "
                f"{self.mask.shape[1] - 1}; give `classes`, in the order of the columns"
            )
        return columns

    def _look_up(self, columns: IntArray) -> BoolArray:
        return self.mask[np.arange(len(columns)), columns] & (columns >= 0)

    def score(self, truth: object, alpha: float) -> SetScore:
        value = value_of(self.target, truth)
        true = value if isinstance(value, Labels) else Labels(value)
        if len(true.y) != len(self.mask):
            raise ValueError(f"there are {len(self.mask)} sets for {len(true.y)} true labels")
        if true.classes is None:
            index, classes = pd.factorize(true.y, sort=True)
        else:
            index, classes = find_classes(true.y, true.classes), true.classes
        columns, names = self._find_columns(classes, true.classes), classes.astype(str)
        sizes, hits = self.lengths(), self._look_up(columns[index])
        named: dict[str, float | Curve] = {}
        if true.probabilities is None:
            coverage, counted = hits, np.nan
            named |= Groups(index, names).curves("class", hits, sizes)
        else:
            covered = true.probabilities * (self.mask.take(columns, axis=1) & (columns >= 0))
            # The summary checks the computed coverage against the hits that were counted.
            coverage, counted = covered.sum(axis=1), float(hits.sum())
            counts = true.probabilities.sum(axis=0)
            named["coverage_by_class"] = Curve(names, covered.sum(axis=0), counts)
            named["length_by_class"] = Curve(names, sizes @ true.probabilities, counts)
        for name, groups in {**(true.groups or {}), **(self.groups or {})}.items():
            named |= groups.curves(name, coverage, sizes)
        if len(sizes):
            named["empty_set_share"] = np.count_nonzero(sizes == 0) / len(sizes)
            named["singleton_share"] = np.count_nonzero(sizes == 1) / len(sizes)
        pivot = self.pivot(true.y) if self.pivot is not None and len(sizes) else None
        whole = int(np.count_nonzero(sizes == self.mask.shape[1])) * bool((columns >= 0).all())
        return len(sizes), float(coverage.sum()), float(sizes.sum()), whole, counted, pivot, named

    @classmethod
    def tally(cls, scores: Sequence[SetScore], alpha: float) -> Tallies:
        count, covered, size, whole, hits, pivots, named = zip(*scores, strict=True)
        counts = np.array(count, np.float64)
        filled = counts > 0
        return {
            "count": counts,
            "covered": np.array(covered),
            "infinite": np.zeros(len(counts)),
            "whole": np.array(whole, np.float64),
            **({} if np.isnan(hits).all() else {"hits": np.array(hits)}),
            "length": Ragged(np.array(size)[filled] / counts[filled], filled.astype(np.intp)),
            **named_tallies(named),
            **pivot_tallies(pivots),
        }


def _refuse_misspelt(unseen: LabelArray, classes: LabelArray) -> None:
    """Counting such labels as misses would understate the coverage."""
    spellings = {str(name).strip().casefold(): name for name in classes.tolist()}
    for label in dict.fromkeys(unseen.tolist()):
        if (name := spellings.get(str(label).strip().casefold())) is not None:
            raise ValueError(
                f"the label {label!r} differs from the class {name!r} only in case or spaces"
            )
