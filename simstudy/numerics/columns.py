"""The columns of a data frame: what each holds, and its form in numbers for our own learners."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simstudy.numerics.arrays import FloatArray

if TYPE_CHECKING:
    import pandas as pd

# Each level takes a column. Beyond a few levels, one for every other row marks an identifier.
MOST_LEVELS = 1000
FEW_LEVELS = 50

# What pandas infers of a column, and what we call that.
CONTENTS = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal"], "numbers"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "dates"),
    **dict.fromkeys(["timedelta64", "timedelta"], "durations"),
    "boolean": "numbers",
    "string": "text",
    "categorical": "categories",
    "mixed-integer": "mixed values",
    "mixed": "mixed values",
}


class Encoding(NamedTuple):
    """A matrix of doubles, and the label of the column that each of its own came from."""

    matrix: FloatArray
    labels: Sequence[Hashable]


def describe_content(column: "pd.Series") -> str:
    """Numbers, text, categories, dates, durations, or else a word for what the column holds."""
    from pandas.api.types import infer_dtype

    inferred = infer_dtype(column, skipna=True)
    return "numbers" if inferred == "empty" else CONTENTS.get(inferred, f"{inferred} values")


def holds_numbers(column: "pd.Series") -> bool:
    return describe_content(column) == "numbers"


def describe_columns(frame: "pd.DataFrame") -> set[str]:
    if _is_typed_numeric(frame):
        return {"numbers"}
    return {describe_content(column) for _, column in frame.items()}


def _is_typed_numeric(frame: "pd.DataFrame") -> bool:
    return all(kind.kind in "biuf" for kind in frame.dtypes)


def match_columns(
    frame: "pd.DataFrame", other: "pd.DataFrame", name: str, other_name: str
) -> "pd.DataFrame":
    """`other` with the categories and time units of `frame`, which a model may count on."""
    kinds = enumerate(zip(frame.dtypes, other.dtypes, strict=True))
    unsure = [position for position, pair in kinds if not _are_alike(*pair)]
    matched = other.copy() if unsure else other
    for position in unsure:
        label, column, own = (
            frame.columns[position],
            frame.iloc[:, position],
            other.iloc[:, position],
        )
        try:
            matched.isetitem(position, _match_column(column, own))
        except (TypeError, ValueError):
            raise ValueError(
                f"column {label!r} holds {describe_content(column)} ({column.dtype}) in {name} "
                f"but {describe_content(own)} ({own.dtype}) in {other_name}"
            ) from None
    return matched


def _are_alike(
    kind: "pd.api.extensions.ExtensionDtype", other: "pd.api.extensions.ExtensionDtype"
) -> bool:
    """Whether the types alone show that two columns hold the same kind of value."""
    if kind.name == other.name == "category":
        # pandas calls the types equal whatever the order of the categories, which sets the codes.
        return bool(kind.categories.equals(other.categories))
    return (kind.kind in "biuf" and other.kind in "biuf") or (
        kind == other and kind.name != "object"
    )


def _match_column(model: "pd.Series", column: "pd.Series") -> "pd.Series":
    import pandas as pd

    if model.dtype == "category":
        levels = model.cat.categories
        values = _match_column(levels.to_series(), column.astype(object))
        new = pd.Index(values.dropna().unique()).infer_objects().difference(levels, sort=False)
        levels = levels.append(new) if len(new) else levels
        return values.astype(pd.CategoricalDtype(levels, model.cat.ordered))
    if column.isna().all():
        return column if holds_numbers(model) else column.astype(object).astype(model.dtype)
    if column.dtype == "category":
        column = column.astype(object).infer_objects()
    contents = {describe_content(model), describe_content(column)}
    if len(contents) > 1 and "mixed values" not in contents and model.notna().any():
        raise ValueError
    if model.dtype.kind not in "mM":
        return column
    converted = column.astype(model.dtype)
    if (converted != column)[column.notna()].any():
        raise ValueError
    return converted


def encode_columns(frame: "pd.DataFrame") -> Encoding:
    """Numbers as they are, dates and durations in days, and an indicator for every level."""
    if _is_typed_numeric(frame):
        matrix = np.ascontiguousarray(frame.to_numpy(np.float64, na_value=np.nan))
        return Encoding(matrix, list(frame.columns))
    blocks = [(label, _encode(column, label)) for label, column in frame.items()]
    labels = [label for label, block in blocks for _ in range(block.shape[1])]
    return Encoding(np.hstack([block for _, block in blocks]), labels)


def _encode(column: "pd.Series", label: Hashable) -> FloatArray:
    import pandas as pd

    content = describe_content(column)
    if content in ("text", "categories"):
        # A missing value is one more level.
        codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
        if len(levels) <= min(MOST_LEVELS, max(FEW_LEVELS, len(column) // 2)):
            return (codes[:, None] == np.arange(len(levels))).astype(np.float64)
        content = f"{len(levels)} different values in {len(column)} rows, too many to encode"
    elif content in ("dates", "durations", "numbers"):
        if content == "dates":
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        if content != "numbers":
            column = pd.to_timedelta(column) / pd.Timedelta(1, "D").as_unit("s")
        return column.to_numpy(np.float64, na_value=np.nan)[:, None]
    raise ValueError(
        f"the built-in learners cannot take column {label!r}, which holds {content}; leave it out, "
        "or use a scikit-learn pipeline that transforms it"
    )
