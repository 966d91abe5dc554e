"""A table of replications that were made elsewhere: which column is which, and what is amiss."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, TypedDict

import numpy as np
import pandas as pd

from simstudy.config.validation import check_value
from simstudy.errors import StudyError, require_known, unknown
from simstudy.store.table_file import open_table
from simstudy.store.table_values import DecimalMark

# What each column is called here and by other programs, once case and punctuation are taken away.
# Limits that went unrecognised would be replaced in silence by normal ones.
NAMES = {
    "method": "method",
    "parameter": "parameter|term|parm",
    "replication": "replication|replicate|rep|repno|idrep",
    "estimate": "estimate|est|coef",
    "se": "se|stderr|stderror|standarderror|bse",
    "df": "df|dof|dfresid|dfresidual",
    "lower": r"(ci|conf)?\d*(lower|low|lo|lwr|lb|ll)(ci|cl|limit|bound)?\d*|cil|lci|lcl|min9\d",
    "upper": r"(ci|conf)?\d*(upper|high|hi|upr|ub|ul)(ci|cl|limit|bound)?\d*|ciu|uci|ucl|max9\d",
    "truth": "truth|true|truevalue",
}
NUMBERS = ("estimate", "se", "df", "lower", "upper", "truth")
Truth: TypeAlias = float | Mapping[str, float] | pd.Series


@dataclass(frozen=True)
class OutsideTable:
    """`frame` has the columns of NAMES that were found, and `design` those of the design.

    `sources` says what each was called. Both frames count their lines from 0.
    """

    frame: pd.DataFrame
    design: pd.DataFrame
    sources: dict[str, str]


class FileOptions(TypedDict, total=False):
    """Those of `read_table`."""

    delimiter: str | None
    encoding: str
    decimal: DecimalMark | None
    header: bool | None
    skip_rows: int
    sheet: str | None


def read_outside_table(
    source: pd.DataFrame | str | Path,
    given: Mapping[str, str | Truth],
    by: Sequence[str] | None,
    options: FileOptions,
) -> OutsideTable:
    """`given` names columns, or holds the truth. `by` is None if the user named no design."""
    require_known("option", *options, among=[*FileOptions.__annotations__, *NAMES, "by", "alpha"])
    named = {role: name for role, name in given.items() if isinstance(name, str)}
    values = {role: value for role, value in given.items() if role not in named}
    truth = values.pop("truth", None)
    for role, value in values.items():
        raise StudyError(f"{role}={value!r} should be the name of a column")
    if isinstance(source, pd.DataFrame):
        table = source.reset_index() if any(source.index.names) else source
        table = table.rename(columns=str)
        sources, design = _find_columns(list(table), named, by)
    elif isinstance(source, str | Path):
        table, sources, design = _read_file(Path(source).expanduser(), named, by, options)
    else:
        raise StudyError(f"pass a DataFrame or the path of a file, not a {type(source).__name__}")
    if truth is not None:
        sources.pop("truth", None)
    checked = _check_table(table, sources, design, truth)
    # The keys are spelled as they were asked for, whatever the case of their columns.
    spellings = {_find_column(list(table), name): name for name in by or ()}
    return replace(checked, design=checked.design.rename(columns=spellings))


def _read_file(
    path: Path, named: dict[str, str], by: Sequence[str] | None, options: FileOptions
) -> tuple[pd.DataFrame, dict[str, str], list[str] | None]:
    """Only the columns in use are converted, so that no other can have the file refused."""
    file = open_table(
        path,
        options.get("delimiter"),
        options.get("encoding", "utf-8"),
        options.get("header"),
        options.get("skip_rows", 0),
        options.get("sheet"),
        keep_index=True,
    )
    table = file.cells.set_axis(file.names, axis=1).iloc[:, file.named_places()]
    sources, design = _find_columns(list(table), named, by)
    used = list(dict.fromkeys([*sources.values(), *(design or [])]))
    converted = file.convert([*map(file.find, used)], (), options.get("decimal"))
    others = table.loc[:, ~table.columns.isin(used) & ~table.columns.duplicated()]
    return pd.concat([converted, others], axis=1), sources, design


def _find_columns(
    names: list[str], given: Mapping[str, str], by: Sequence[str] | None
) -> tuple[dict[str, str], list[str] | None]:
    """The column for each of NAMES: the one that is `given`, or else the one with such a name."""
    sources = {role: _find_column(names, name) for role, name in given.items()}
    design = [_find_column(names, name) for name in by or ()]
    for role, pattern in NAMES.items():
        # The truth may be a factor of the design too; a factor called df is no degrees of freedom.
        taken = [*sources.values(), *(design if role in NUMBERS[:-1] else ())]
        free = [name for name in names if name not in taken and role not in sources]
        found = [name for name in free if _fold(name) == role]
        found = found or [
            name for name in free if name not in design and re.fullmatch(pattern, _fold(name))
        ]
        if len(found) > 1:
            raise StudyError(
                f"both '{found[0]}' and '{found[1]}' may be the {role}; name one with {role}="
            )
        if found:
            sources[role] = found[0]
    if len(ends := sources.keys() & {"lower", "upper"}) == 1 and _fold(sources[min(ends)]) == "ll":
        del sources["lower"]  # With no upper limit beside it, this is a log-likelihood.
    return sources, None if by is None else list(dict.fromkeys(design))


def _find_column(names: list[str], wanted: str) -> str:
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if _fold(name) == _fold(wanted)]
    if not found:
        raise unknown("column", wanted, names)
    if len(found) > 1:
        raise StudyError(f"the table has {len(found)} columns called '{wanted}'")
    return found[0]


def _check_table(
    table: pd.DataFrame, sources: dict[str, str], by: list[str] | None, truth: Truth | None
) -> OutsideTable:
    if table.empty:
        raise StudyError("the table has no rows")
    _require_columns(list(table), {*sources, *(() if truth is None else ["truth"])})
    frame = pd.DataFrame({role: table[name].array for role, name in sources.items()})

    def refuse(role: str, is_faulty: pd.Series, problem: str) -> None:
        if is_faulty.any():
            at = int(is_faulty.argmax())
            value = "empty" if pd.isna(frame[role][at]) else frame[role][at]
            raise StudyError(
                f"column '{sources.get(role, role)}' is {value} in row {table.index[at]}; {problem}"
            )

    for role in frame.columns.intersection(NUMBERS):
        frame[role] = _read_numbers(frame[role], sources[role])
    for role in frame.columns.intersection(["method", "parameter"]):
        frame[role] = frame[role].astype(object).map(str, na_action="ignore")
    if truth is not None:
        frame["truth"] = _spread_truth(frame, truth)
    is_answered = frame.filter(["estimate", "lower", "upper"]).notna().any(axis=1)
    filled = frame.reindex(columns=NUMBERS)
    refuse(
        "truth", is_answered & ~np.isfinite(filled["truth"]), "every answer needs its true value"
    )
    refuse("estimate", np.isinf(filled["estimate"]), "leave it empty if the fit failed")
    refuse("se", filled["se"] < 0, "a standard error cannot be negative")
    refuse("df", filled["df"] <= 0, "degrees of freedom are positive")
    refuse("lower", filled["lower"] > filled["upper"], "that is above the upper limit")
    for role in frame.columns.intersection(["method", "replication"]):
        refuse(role, frame[role].isna(), "every row needs one")
    if "parameter" in frame:
        # A fit that failed has no parameters, and only its number says which fit it was.
        is_needed = is_answered | ("replication" not in frame)
        refuse("parameter", frame["parameter"].isna() & is_needed, "this row needs one")
    roles = [sources.get(role) for role in ("method", "parameter", "replication")]
    design = table[[name for name in by or [] if name not in roles]].reset_index(drop=True)
    checked = OutsideTable(frame, design, sources)
    _refuse_mixed_cells(checked, table, is_stated=by is not None)
    return checked


def _fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _require_columns(names: list[str], found: set[str]) -> None:
    has_limits = not found.isdisjoint(["lower", "upper"])
    needed = ["lower", "upper"] if has_limits else []
    needed += ["estimate"] if "se" in found or not has_limits else []
    for role in [*needed, "truth"]:
        if role not in found:
            other = ", or give its value" if role == "truth" else ""
            raise StudyError(
                f"the estimates need a column '{role}', and have {', '.join(names)}; "
                f"name it with {role}={other}"
            )


def _read_numbers(column: pd.Series, name: str) -> pd.Series:
    try:
        if column.dtype.kind in "bmM":
            raise TypeError(f"it holds {column.dtype}")
        return pd.Series(pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise StudyError(f"column '{name}' must hold numbers: {error}") from None


def _spread_truth(frame: pd.DataFrame, truth: Truth) -> pd.Series:
    if not isinstance(truth, Mapping | pd.Series):
        return pd.Series(check_value("truth", truth, float), frame.index, np.float64)
    if "parameter" not in frame:
        raise StudyError("a truth for each parameter needs a column 'parameter'")
    for name in frame["parameter"].dropna().unique():
        if name not in truth:
            raise StudyError(
                f"the truth has no parameter '{name}'; it has {', '.join(map(str, dict(truth)))}"
            )
    return _read_numbers(frame["parameter"].map(truth), "truth")


def _refuse_mixed_cells(checked: OutsideTable, table: pd.DataFrame, *, is_stated: bool) -> None:
    """Rows of different cells must not be pooled because nobody named the design's columns."""
    frame = checked.frame
    keys = pd.concat([checked.design, frame.filter(["method", "parameter", "replication"])], axis=1)
    is_repeat = keys.duplicated() if "replication" in frame else pd.Series(False)
    if is_stated and not is_repeat.any():
        return
    used = [*checked.design, *(name for role, name in checked.sources.items() if role != "truth")]
    factors = [name for name in table if name not in used and _is_factor(table[name], keys)]
    remedy = f"by={factors}"
    if is_repeat.any():
        row, guess = table.index[int(is_repeat.argmax())], f", perhaps {remedy}" * bool(factors)
        raise StudyError(
            f"a replication appears twice in one cell, again in row {row}; name the columns of "
            f"the design with `by`{guess}, and others with method= or parameter="
        )
    if set(factors) - {checked.sources.get("truth")}:
        raise StudyError(
            "the table seems to hold several cells; name the columns of the design, as in "
            f"{remedy}, or pool all rows with by=[]"
        )


def _is_factor(column: pd.Series, keys: pd.DataFrame) -> bool:
    """Whether a column has a few values, each about as often, within each method and parameter."""
    counts = column.astype(str).value_counts()
    if not (len(counts) > 1 and 2 * counts.min() >= max(counts.max(), 2 * len(counts) ** 0.5, 4)):
        return False
    named = keys.drop(columns="replication", errors="ignore")
    with_column = pd.concat([named, column.astype(str).reset_index(drop=True)], axis=1)
    groups = (~named.duplicated()).sum() if len(named.columns) else 1
    return bool((~with_column.duplicated()).sum() > groups)
