"""Groups that are calibrated apart, as in Mondrian conformal prediction."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simstudy.answers.outcomes import Groups
from simstudy.contracts.data import WithFeatures
from simstudy.errors import unknown
from simstudy.numerics.arrays import IntArray, as_matrix, is_pandas
from simstudy.numerics.features import Features, Given, as_given

Column: TypeAlias = str | int
Grouping: TypeAlias = Column | dict[Column, list[float]] | Callable[[Given], ArrayLike]


class Strata(NamedTuple):
    """The group of each labelled row and of each test point, as a place among `labels`."""

    rows: IntArray
    test: IntArray
    labels: NDArray[np.str_]
    name: str = "group"

    def of(self, rows: IntArray) -> "Strata":
        return self._replace(rows=self.rows[rows])

    def at_test_points(self) -> dict[str, Groups]:
        """What an answer needs to report its coverage in each group."""
        return {self.name: Groups(self.test, self.labels)}


def find_strata(
    groups: Grouping | ArrayLike | None, data: WithFeatures, test_groups: ArrayLike | None = None
) -> Strata | None:
    """The groups of a column, of a column's cut points, of a function of X, or of given labels."""
    if groups is None and test_groups is None:
        return None
    tables = data.features, data.features_test
    groups = int(groups) if isinstance(groups, np.integer) else groups
    is_rule = callable(groups) or isinstance(groups, str | int | dict)
    if groups is None or is_rule != (test_groups is None):
        raise ValueError(
            "groups must be a column, {column: cut points} or a function of X; "
            "or give a label for each row as groups, and for each test point as test_groups"
        )
    if isinstance(groups, dict):
        return _cut_strata(groups, tables)
    if isinstance(groups, str | int):
        groups, test_groups = (_take_column(each, groups) for each in tables)
    elif callable(groups):
        groups, test_groups = (groups(as_given(each)) for each in tables)
    return match_strata(groups, test_groups, len(tables[0]), len(tables[1]))


def _cut_strata(grouping: dict[Column, list[float]], tables: tuple[Features, Features]) -> Strata:
    if len(grouping) != 1:
        raise ValueError("groups takes one column with its cut points; for more, give a function")
    ((column, cuts),) = grouping.items()
    if np.asarray(cuts).dtype.kind not in "iuf":
        raise ValueError(
            f"the cut points of groups must be numbers, not {cuts}; to cut dates, give a function"
        )
    edges = np.array(cuts, np.float64, ndmin=1)
    if not (edges.size and np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise ValueError(f"the cut points of groups must be finite and increasing, not {cuts}")
    names = [np.format_float_positional(edge, trim="-") for edge in edges]
    labels = [f"< {names[0]}", *(f"{a} to {b}" for a, b in pairwise(names)), f">= {names[-1]}"]
    rows, test = (
        as_matrix(_take_column(each, column), f"the column {column!r}", finite=False)[:, 0]
        for each in tables
    )
    if np.isnan(rows).any() or np.isnan(test).any():
        labels.append("missing")
    # NaN sorts above infinity, and so into a last group of its own.
    edges = np.append(edges, np.nan)
    return Strata(
        edges.searchsorted(rows, "right"), edges.searchsorted(test, "right"), np.array(labels)
    )


def match_strata(rows: ArrayLike | None, test: ArrayLike | None, n: int, n_test: int) -> Strata:
    """Each distinct value is a group, and so are the missing values."""
    import pandas as pd

    parts = [pd.Series(each).infer_objects() for each in (rows, test)]
    if (lengths := tuple(map(len, parts))) != (n, n_test):
        raise ValueError(f"{n} rows and {n_test} test points need a group each, not {lengths}")
    if len({np.asarray(each).dtype.kind in "biuf" for each in parts if each.notna().any()}) > 1:
        raise ValueError("the groups of the rows and of the test points are of different types")
    index, values = pd.factorize(pd.concat(parts), sort=True, use_na_sentinel=False)
    if len(values) > max(len(index) / 2, 20):
        raise ValueError(
            f"groups has {len(values)} values for {len(index)} points, too many to calibrate "
            "apart; give cut points, as in groups={column: [10, 20]}"
        )
    labels = ["missing" if pd.isna(each) else str(each).removesuffix(".0") for each in values]
    return Strata(index[:n], index[n:], np.array(labels))


def _take_column(features: Features, column: Column) -> ArrayLike:
    X = as_given(features)
    names = [str(name) for name in getattr(X, "columns", ())]
    width = (*X.shape, 1)[1]
    alike = [name for name in names if name.casefold() == str(column).casefold()]
    if isinstance(column, str) and (column in names or len(alike) == 1):
        place = names.index(column if column in names else alike[0])
    elif str(column).isdecimal() and 1 <= int(column) <= width:
        place = int(column) - 1
        if str(column) in names and names[place] != str(column):
            raise ValueError(
                f"groups={column} may be column number {column}, counted from 1, or the column "
                f"with that name; for the name, pass '{column}'"
            )
    elif names and isinstance(column, str):
        raise unknown("column for groups", column, names)
    else:
        raise ValueError(f"groups must be a column's number from 1 to {width}, not {column!r}")
    values = X if len(X.shape) == 1 else X.iloc[:, place] if is_pandas(X) else X[:, place]
    return values.toarray().ravel() if hasattr(values, "toarray") else values
