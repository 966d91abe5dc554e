"""Prediction on a table of your own, split afresh in each replication."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.contracts.data import Prediction
from simstudy.contracts.draw import Draw
from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.parameters import Count, Size

from .prediction import no_shift
from .table_file import DecimalMark, TableFile, read_table

Column = str | int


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
    header: bool = True,
    skip_rows: Count = 0,
) -> Draw:
    """n labelled rows of a CSV or Parquet file, by default half, and test points from the others.

    Columns go by name or by number from 1. The `response` is the last unless given, and the
    `features` are all the others. `log_columns` are replaced by their logarithms. With a `tilt`,
    test points are drawn with replacement in proportion to exp(sum of coefficient * column).
    """
    layout = _Layout(
        response,
        None if features is None else tuple(features),
        tuple(log_columns or ()),
        tuple((tilt or {}).items()),
    )
    status = Path(path).stat()
    version = status.st_mtime_ns, status.st_size
    source = _load(path, version, layout, decimal, header, skip_rows)
    rows = len(source.y)
    n = (rows + 1) // 2 if n is None else n
    n_test = rows - n if n_test is None else n_test
    if n >= rows or (source.weights is None and n + n_test > rows):
        raise StudyError(f"{path} has {rows} rows, too few for n={n} and n_test={max(n_test, 1)}")
    order = rng.permutation(rows)
    labelled, test = order[:n], source.test_rows(rng, order[n:], n_test)
    data = Prediction(source.X.take(labelled, 0), source.y[labelled], source.X.take(test, 0))
    return Draw(data, source.y[test], source.known)


class _Layout(NamedTuple):
    response: Column | None
    features: tuple[Column, ...] | None
    log_columns: tuple[Column, ...]
    tilt: tuple[tuple[Column, float], ...]


@dataclass(frozen=True, eq=False, slots=True)
class _Source:
    X: FloatArray
    y: FloatArray
    weights: FloatArray | None
    known: dict[str, object]

    def test_rows(self, rng: Generator, pool: IntArray, size: int) -> IntArray:
        if self.weights is None:
            return pool[:size]
        cumulative = self.weights[pool].cumsum()
        return pool[cumulative.searchsorted(rng.random(size) * cumulative[-1])]


@functools.lru_cache(maxsize=4)
def _load(
    path: Path,
    version: tuple[int, int],
    layout: _Layout,
    decimal: DecimalMark | None,
    header: bool,
    skip_rows: int,
) -> _Source:
    """Once per process. `version` only makes a changed file miss the cache."""
    file = read_table(Path(path), header=header, skip_rows=skip_rows)
    places = _places(file, layout)
    values = file.numbers(places, decimal)
    for place in {file.find(column) for column in layout.log_columns} & set(places):
        column = values[:, places.index(place)]
        if column.min() <= 0:
            row = int((column <= 0).argmax())
            raise file.fault(place, row, f"{column[row]:g} has no logarithm")
        np.log(column, out=column)
    X, y = np.ascontiguousarray(values[:, :-1]), values[:, -1].copy()
    coefficients = np.zeros(X.shape[1])
    for name, coefficient in layout.tilt:
        if file.find(name) not in places[:-1]:
            raise StudyError(f"the tilt names column '{name}', which is not a feature")
        coefficients[places.index(file.find(name))] += coefficient
    return _tilted(X, y, coefficients)


def _places(file: TableFile, layout: _Layout) -> list[int]:
    """The places of the features, then that of the response."""
    last = len(file.names) - 1
    response = last if layout.response is None else file.find(layout.response)
    if layout.features is None:
        features = [place for place in range(last + 1) if place != response]
        if "" in file.names:
            raise StudyError(
                f"column {file.names.index('') + 1} of {file.path} has no name; if it numbers "
                "the rows, leave it out of `features`; if a title stands there, set skip_rows"
            )
    else:
        features = [file.find(column) for column in layout.features]
    if response in features:
        raise StudyError(f"column '{file.names[response]}' is both the response and a feature")
    if not features:
        raise StudyError(f"{file.path} needs at least one feature beside the response")
    return [*features, response]


def _tilted(X: FloatArray, y: FloatArray, coefficients: FloatArray) -> _Source:
    if not coefficients.any():
        return _Source(X, y, None, {"likelihood_ratio": no_shift})
    exponents = X @ coefficients
    largest = exponents.max()
    if not largest - exponents.min() < 700:
        raise StudyError(
            f"the tilt's weights span a factor of exp({largest - exponents.min():.3g}); "
            "use smaller coefficients or take logarithms of the columns"
        )

    def ratio(points: FloatArray) -> FloatArray:
        return np.exp(points @ coefficients - largest)

    # The pool of test rows is finite and excludes the labelled ones, so the ratio is not exact.
    known = {"likelihood_ratio": ratio, "exchangeable": False, "ratio_is_exact": False}
    return _Source(X, y, ratio(X), known)
