"""What methods see. A method annotates `data` with one of these types to refuse the others."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from simstudy.numerics.arrays import (
    DOUBLE,
    BoolArray,
    FloatArray,
    as_matrix,
    as_vector,
    require_same_index,
)
from simstudy.numerics.features import Features, Given, as_plain, check_features, is_numeric

Population = Literal["everyone", "treated", "controls"]


class WithFeatures:
    """Data whose `X`, and `X_test` if there is one, may be any table of features.

    `X` and `X_test` become read-only matrices of doubles if every column holds numbers. Otherwise,
    as with categories, text or a sparse matrix, they keep their form. `features` and
    `features_test` are the same rows for a learner, which still sees a DataFrame's names.
    """

    # Not a field: it repeats X and X_test, and never changes.
    _tables: list[Features] | None = None

    @property
    def features(self) -> Features:
        return vars(self)["X"] if self._tables is None else self._tables[0]

    @property
    def features_test(self) -> Features:
        return vars(self)["X_test"] if self._tables is None else self._tables[1]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """A frame cannot be made read-only, so each method gets a copy of its own.

        The read-only arrays beside it stay the same objects, by which methods share their fits.
        """
        twin, has_frame = copy.copy(self), not is_numeric(self.features)
        for name, value in vars(self).items():
            if not (has_frame and isinstance(value, np.ndarray) and not value.flags.writeable):
                vars(twin)[name] = copy.deepcopy(value, memo)
        return twin

    def conform_features(self, *vectors: str) -> None:
        """Check the features, and make doubles of the named `vectors`, which go with their rows.

        Arrays of doubles are not searched for NaN, which would cost as much as a light method.
        """
        fields = vars(self)
        X = fields["X"]
        X_test = fields.get("X_test", X)
        if not (_is_plain(X, 2) and _is_plain(X_test, 2) and X.shape[1] == X_test.shape[1]):
            if _is_batch(X, *(fields[name] for name in vectors)):
                return
            names = [name for name in ("X", "X_test") if name in fields]
            require_same_index(**{k: v for k, v in fields.items() if k != "X_test"})
            tables = check_features(*(fields[name] for name in names))
            fields.update(zip(names, map(as_plain, tables), strict=True))
            if not isinstance(tables[0], np.ndarray):
                fields["_tables"] = tables
        rows = fields["X"].shape[0]
        for name in vectors:
            if not (_is_plain(fields[name], 1) and len(fields[name]) == rows):
                require_same_index(**{k: v for k, v in fields.items() if not k.startswith("X")})
                fields[name] = as_vector(fields[name], name, length=rows)


def _is_batch(X: object, *vectors: object) -> bool:
    """Whether these are the arrays of many replications, which are checked when taken singly."""
    return (
        type(X) is np.ndarray
        and X.ndim == 3
        and all(type(each) is np.ndarray and each.shape == X.shape[:2] for each in vectors)
    )


def _is_plain(value: object, dimensions: int) -> bool:
    return (
        type(value) is np.ndarray
        and value.ndim == dimensions
        and value.dtype is DOUBLE
        and value.flags.c_contiguous
    )


@dataclass(frozen=True, eq=False, slots=True)
class Regression:
    """A design matrix and its response, as methods for inference on coefficients receive them.

    Parameters
    ----------
    X : array_like
        One row for each observation. It is converted to a matrix of doubles.
    y : array_like
        The response of each row.

    Examples
    --------
    >>> Regression([[1, 0], [0, 1], [1, 1]], [2, 3, 5]).y
    array([2., 3., 5.])
    """

    X: FloatArray
    y: FloatArray

    def __post_init__(self) -> None:
        if not (_is_plain(self.X, 2) and _is_plain(self.y, 1) and len(self.X) == len(self.y)):
            if _is_batch(self.X, self.y):
                return
            require_same_index(X=self.X, y=self.y)
            object.__setattr__(self, "X", as_matrix(self.X, "X"))
            object.__setattr__(self, "y", as_vector(self.y, "y", length=len(self.X)))


@dataclass(frozen=True, eq=False)
class Prediction(WithFeatures):
    """Labelled rows and the points to predict at, as prediction methods receive them.

    Parameters
    ----------
    X : array_like, DataFrame or sparse matrix
        The features of the rows for training and calibration together. They become a matrix of
        doubles if every column holds numbers, and otherwise keep their form.
    y : array_like
        The outcome of each row.
    X_test : array_like, DataFrame or sparse matrix
        The points to predict at, with the columns of `X`.

    Examples
    --------
    >>> Prediction([[0], [1], [2]], [0.1, 0.9, 2.2], [[1.5]]).X_test
    array([[1.5]])
    """

    X: FloatArray | Given
    y: FloatArray
    X_test: FloatArray | Given

    def __post_init__(self) -> None:
        self.conform_features("y")


@dataclass(frozen=True, eq=False, slots=True)
class ZScores:
    """Independent normal estimates with variance 1.

    Parameters
    ----------
    z : ndarray
        The estimates.

    Examples
    --------
    >>> data = ZScores(np.array([0.3, 2.5]))
    """

    z: FloatArray


@dataclass(frozen=True, eq=False)
class Stream(WithFeatures):
    """Rows in the order of time, as online methods receive them.

    The set for row t may depend on ``X[: t + 1]`` and ``y[:t]`` only.

    Parameters
    ----------
    X : array_like or DataFrame
        The features, as for `Prediction`.
    y : array_like
        The outcomes.
    history : int
        How many rows are given at the start. Each later row needs a prediction set.

    Examples
    --------
    >>> data = Stream([[0], [1], [2]], [0.1, 0.9, 2.2], history=2)
    >>> data.y[data.history :]
    array([2.2])
    """

    X: FloatArray | Given
    y: FloatArray
    history: int

    def __post_init__(self) -> None:
        self.conform_features("y")


@dataclass(frozen=True, eq=False, slots=True)
class Screening:
    """Rows without outliers, and sets of new rows in which to look for outliers.

    Parameters
    ----------
    X : ndarray
        The clean rows, for training and calibration together.
    X_test : ndarray
        The test sets, indexed by set, row and column.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = Screening(rng.normal(size=(100, 3)), rng.normal(size=(5, 20, 3)))
    """

    X: FloatArray
    X_test: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Curves:
    """A sample of curves, as methods for prediction bands receive it.

    Parameters
    ----------
    z : ndarray
        One curve in each row.
    grid : ndarray
        The increasing points at which the curves are observed.

    Examples
    --------
    >>> grid = np.linspace(0, 1, 50)
    >>> data = Curves(np.outer([1.0, 2.0, 3.0], np.sin(grid)), grid)
    """

    z: FloatArray
    grid: FloatArray


@dataclass(frozen=True, eq=False)
class Censored(WithFeatures):
    """Right-censored survival times, and the points to predict at.

    Parameters
    ----------
    X, X_test : array_like or DataFrame
        The features, as for `Prediction`.
    time : array_like
        The observed time min(T, C) of each row.
    censoring : array_like
        The censoring time C. It is seen for every row, as when follow-up ends on a known date.

    Examples
    --------
    >>> data = Censored([[0], [1]], time=[2, 5], censoring=[4, 5], X_test=[[0.5]])
    >>> had_event = data.time < data.censoring
    >>> had_event.tolist()
    [True, False]
    """

    X: FloatArray | Given
    time: FloatArray
    censoring: FloatArray
    X_test: FloatArray | Given

    def __post_init__(self) -> None:
        self.conform_features("time")
        # Censoring times may be infinite.
        object.__setattr__(self, "censoring", np.asarray(self.censoring, np.float64))


@dataclass(frozen=True, eq=False)
class Observational(WithFeatures):
    """Treated and untreated units with their outcomes, and the points to predict at.

    Parameters
    ----------
    X, X_test : array_like or DataFrame
        The features, as for `Prediction`.
    treated : array_like of bool
        Whether each unit was treated.
    y : array_like
        The outcome that was observed.
    population : {"everyone", "treated", "controls"}
        Whom the test points are drawn from, as for the ATE, the ATT and the ATC.

    Examples
    --------
    >>> data = Observational([[0], [1]], treated=[1, 0], y=[2.5, 1.0], X_test=[[0.5]])
    >>> data.y[data.treated]
    array([2.5])
    """

    X: FloatArray | Given
    treated: BoolArray
    y: FloatArray
    X_test: FloatArray | Given
    population: Population = "everyone"

    def __post_init__(self) -> None:
        self.conform_features("y")
        object.__setattr__(self, "treated", np.asarray(self.treated, bool))


@dataclass(frozen=True, eq=False, slots=True)
class SeenOutcomes:
    """One unit at each test point, with the treatment that it had and its observed outcome.

    Parameters
    ----------
    treated : ndarray of bool
        Whether each unit was treated.
    y : ndarray
        Its outcome.

    Examples
    --------
    >>> seen = SeenOutcomes(np.array([True, False]), np.array([2.5, 1.0]))
    """

    treated: BoolArray
    y: FloatArray
