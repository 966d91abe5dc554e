"""Prediction on a table of your own, split afresh in each replication."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.random import Generator

from simstudy.answers.labels import Labels
from simstudy.contracts.data import Prediction
from simstudy.contracts.draw import Draw
from simstudy.contracts.labels import Classification, LabelArray, as_labels, list_classes
from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.features import Features, as_plain, check_features
from simstudy.parameters import Count, Size
from simstudy.store.table_file import Column, TableFile, open_table
from simstudy.store.table_values import DecimalMark, refuse_cells

from .prediction import no_shift


def table(
    rng: Generator,
    path: Path,
    response: Column | None = None,
    features: list[Column] | None = None,
    log_columns: list[Column] | None = None,
    tilt: dict[Column, float] | None = None,
    n: Size | None = None,
    n_test: Size | None = None,
    decimal: DecimalMark | None = None,
    header: bool | None = None,
    skip_rows: Count = 0,
    categorical: list[Column] | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Draw:
    """n labelled rows of a CSV, Excel or Parquet file, and test points from the others.

    A response of numbers gives `Prediction` data. One of text, booleans or categories gives
    `Classification` data, whose classes are those of the whole file.

    Parameters
    ----------
    response, features : column, list of columns
        By name or by number from 1. By default the last column, and all the others. Features may
        be numbers, booleans, dates or text, and may have missing values.
    log_columns : list of columns
        Replaced by their logarithms.
    tilt : dict
        Test points are drawn with replacement in proportion to exp(sum of coefficient * column).
    n, n_test : int
        By default half of the rows, and the rest.
    decimal, header, skip_rows, categorical, delimiter, encoding, sheet
        See `simstudy.read_table`.
    """
    layout = _Layout(
        response,
        None if features is None else tuple(features),
        tuple(log_columns or ()),
        tuple((tilt or {}).items()),
        tuple(categorical or ()),
        decimal,
    )
    status = Path(path).stat()
    version = status.st_mtime_ns, status.st_size
    source = _load(path, version, layout, (delimiter, encoding, header, skip_rows, sheet))
    rows = len(source.y)
    n = (rows + 1) // 2 if n is None else n
    n_test = rows - n if n_test is None else n_test
    if n >= rows or (source.weights is None and n + n_test > rows):
        raise StudyError(f"{path} has {rows} rows, too few for n={n} and n_test={max(n_test, 1)}")
    order = rng.permutation(rows)
    labelled, test = order[:n], source.draw_test_rows(rng, order[n:], n_test)
    X, X_test = source.X[labelled], source.X[test]
    y = source.y[labelled]
    if source.classes is None:
        return Draw(Prediction(X, cast(FloatArray, y), X_test), source.y[test], source.known)
    data = Classification(X, y, X_test, source.classes)
    return Draw(data, Labels(source.y[test], source.classes), source.known)


class _Layout(NamedTuple):
    response: Column | None
    features: tuple[Column, ...] | None
    log_columns: tuple[Column, ...]
    tilt: tuple[tuple[Column, float], ...]
    categorical: tuple[Column, ...]
    decimal: DecimalMark | None


@dataclass(frozen=True, eq=False, slots=True)
class _Source:
    X: Features
    y: FloatArray | LabelArray
    classes: LabelArray | None
    weights: FloatArray | None
    known: dict[str, object]

    def draw_test_rows(self, rng: Generator, pool: IntArray, size: int) -> IntArray:
        if self.weights is None:
            return pool[:size]
        cumulative = self.weights[pool].cumsum()
        return pool[cumulative.searchsorted(rng.random(size) * cumulative[-1])]


@functools.lru_cache(maxsize=4)
def _load(
    path: Path,
    version: tuple[int, int],
    layout: _Layout,
    form: tuple[str | None, str, bool | None, int, str | None],
) -> _Source:
    """Once per process. `version` only makes a changed file miss the cache."""
    file = open_table(Path(path), *form)
    places = _choose_places(file, layout)
    frame = file.convert(places, layout.categorical, layout.decimal)
    logged = {file.find(column) for column in layout.log_columns}
    tilt = dict.fromkeys((file.find(column) for column, _ in layout.tilt), 0.0)
    for column, coefficient in layout.tilt:
        if file.find(column) not in places[:-1]:
            raise StudyError(f"the tilt names column '{column}', which is not a feature")
        tilt[file.find(column)] += coefficient
    try:
        *columns, response = (
            _prepare(column, place in logged, place in tilt, place == places[-1])
            for place, (_, column) in zip(places, frame.items(), strict=True)
        )
    except StudyError as error:
        raise StudyError(f"{path}, {error}") from None
    (X,) = check_features(pd.concat(columns, axis=1))
    shift = _tilt(as_plain(X), {places.index(place): by for place, by in tilt.items() if by})
    if response.dtype.kind == "f":
        return _Source(X, response.to_numpy(np.float64), None, *shift)
    return _Source(X, as_labels(response, "y"), list_classes(response), *shift)


def _choose_places(file: TableFile, layout: _Layout) -> list[int]:
    """The places of the features, then that of the response."""
    response = len(file.names) - 1 if layout.response is None else file.find(layout.response)
    if layout.features is None:
        features = [place for place in file.named_places() if place != response]
    else:
        features = [file.find(column) for column in layout.features]
    if response in features:
        raise StudyError(f"column '{file.names[response]}' is both the response and a feature")
    if not features:
        raise StudyError(f"{file.path} needs at least one feature beside the response")
    return [*features, response]


def _prepare(column: pd.Series, is_logged: bool, is_tilted: bool, is_response: bool) -> pd.Series:
    """Doubles, booleans, dates or categories, fit for the column's use."""
    if is_response or is_tilted:
        use = "response" if is_response else "tilt"
        refuse_cells(column, column.isna(), f"the value is missing, and the {use} needs it")
    if column.dtype.kind in "iuf":
        column = column.astype(np.float64)
        refuse_cells(column, np.isinf(column), "{} is not a finite number")
        if is_logged:
            refuse_cells(column, column <= 0, "{} has no logarithm")
            return np.log(column)
        return column
    is_time = column.dtype.kind in "mM"
    if is_logged or (is_tilted and column.dtype.kind != "b") or (is_response and is_time):
        use = "a logarithm" if is_logged else "a tilt" if is_tilted else "a response"
        refuse_cells(column, column.notna(), f"'{{}}' is not a number, which {use} needs")
    # Every split then knows all the levels, also those that it lacks.
    return column if is_time or column.dtype.kind == "b" else column.astype("category")


def _tilt(
    X: FloatArray | pd.DataFrame, tilt: dict[int, float]
) -> tuple[FloatArray | None, dict[str, object]]:
    """Each row's weight as a test point, and what methods may know of it."""
    if not tilt:
        return None, {"likelihood_ratio": no_shift}
    places, coefficients = np.array([*tilt]), np.array([*tilt.values()])

    def exponent(points: FloatArray | pd.DataFrame) -> FloatArray:
        return np.asarray(points.take(places, 1), np.float64) @ coefficients

    least, largest = exponent(X).min(), exponent(X).max()
    if not largest - least < 700:
        raise StudyError(
            f"the tilt's weights span a factor of exp({largest - least:.3g}); "
            "use smaller coefficients or take logarithms of the columns"
        )

    def ratio(points: FloatArray | pd.DataFrame) -> FloatArray:
        return np.exp(exponent(points) - largest)

    # The pool of test rows is finite and excludes the labelled ones, so the ratio is not exact.
    return ratio(X), {"likelihood_ratio": ratio, "exchangeable": False, "ratio_is_exact": False}
