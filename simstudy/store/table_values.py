"""What the text in a table's column means: numbers, booleans, dates or labels."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from simstudy.errors import StudyError
from simstudy.numerics.arrays import BoolArray, FloatArray

DecimalMark = Literal["point", "comma"]

MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
NUMBER = r"[+-]?(?:(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf(?:inity)?)"
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# Such as $1,200, (35), 12 kg and 1:30, but not 1st, 18-24 or site 3.
DRESSED_NUMBER = r"(?:[A-Z]{3} |R\$ ?)?\W*\d[\d.,:'\s]*(?!st$|nd$|rd$|th$)\D{0,12}(?:m[23])?"
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = rf"(?:\d+[-/.]\d\d?[-/.]|\d\d?\W*{MONTH}\W*|{MONTH}\W+\d\d?\W+)\d+(?:[ T]\d.*)?"
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "."]
AS_WRITTEN = "if these are categories, list the column in `categorical`"


def convert_columns(
    cells: pd.DataFrame, as_written: list[bool], decimal: DecimalMark | None, has_semicolons: bool
) -> pd.DataFrame:
    """Give each column of text its type. One decimal mark holds for all of them."""
    kinds = cells.dtypes.tolist()
    free = [at for at, kind in enumerate(kinds) if _is_text(kind) and not as_written[at]]
    texts = cells.iloc[:, free]
    # All cells are matched at once, since a table may have thousands of columns.
    flat = _as_text(pd.Series(texts.to_numpy(object).ravel("F"), dtype=object))
    numbers = flat[flat.str.fullmatch(NUMBER)]
    decimal = decimal or _find_mark(numbers, texts, has_semicolons)
    other_mark = MARKS["comma" if decimal == "point" else "point"]
    numbers = numbers[~numbers.str.contains(other_mark, regex=False)].str.replace(",", ".")
    values = np.full(len(flat), np.nan)
    values[numbers.index] = numbers.to_numpy(object).astype(np.float64)
    is_other = np.isnan(values) & ~flat.isin(MISSING).to_numpy(bool)
    shape = len(free), len(cells)
    converted = {}
    for at, own, other in zip(free, values.reshape(shape), is_other.reshape(shape), strict=True):
        is_number = ~np.isnan(own)
        converted[at] = (
            _convert(cells.iloc[:, at], is_number, decimal) if other.any() else _narrow(own)
        )
    for at in set(range(len(kinds))) - set(free):
        converted[at] = _as_categories(cells.iloc[:, at]) if as_written[at] else cells.iloc[:, at]
    frame = pd.DataFrame(dict(sorted(converted.items())), cells.index)
    return frame.set_axis(cells.columns, axis=1)


def refuse_cells(column: pd.Series, faulty: pd.Series, problem: str) -> None:
    """Raise for the first faulty cell, whose value takes the place of {} in `problem`."""
    if faulty.any():
        row = faulty.idxmax()
        problem = problem.replace("{}", repr(str(column[row])[:60])[1:-1], 1)
        raise StudyError(f"column '{column.name}', row {row}: {problem}")


def _is_text(kind: object) -> bool:
    return kind == np.dtype(object) or isinstance(kind, pd.StringDtype)


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").fillna("").str.strip()


def _find_mark(numbers: pd.Series, cells: pd.DataFrame, has_semicolons: bool) -> DecimalMark:
    """A mark is decimal if some number shows that it cannot group thousands.

    `numbers` are indexed by their place among the `cells`, column after column.
    """
    marked = {
        name: numbers[numbers.str.contains(mark, regex=False)] for name, mark in MARKS.items()
    }
    for name, own in marked.items():
        if not own.str.fullmatch(THOUSANDS).all():
            _refuse_grouped_column(numbers, own, cells, name)
            return name
    # Points group thousands only where files are saved with semicolons.
    doubtful: list[DecimalMark] = ["comma", "point"] if has_semicolons else ["comma"]
    for name in (name for name in doubtful if len(marked[name])):
        _refuse_mark(marked[name], cells, name)
    _refuse_grouped_column(numbers, marked["point"], cells, "point")
    return "point"


def _refuse_grouped_column(
    numbers: pd.Series, marked: pd.Series, cells: pd.DataFrame, name: DecimalMark
) -> None:
    """Refuse a column such as 500, 1.500, whatever the other columns show.

    A program that writes 1.5 as 1.500 would also write 500 as 500.000.
    """
    is_grouped = marked.str.fullmatch(THOUSANDS).groupby(marked.index // len(cells))
    padded = marked[is_grouped.transform("all") & marked.str.endswith("0")]
    if len(padded):
        bare = numbers[numbers.str.fullmatch("[+-]?[1-9][0-9]{0,2}")]
        doubtful = padded[(padded.index // len(cells)).isin(bare.index // len(cells))]
        if len(doubtful):
            _refuse_mark(doubtful, cells, name)


def _refuse_mark(doubtful: pd.Series, cells: pd.DataFrame, name: DecimalMark) -> None:
    column = _as_text(cells.iloc[:, doubtful.index[0] // len(cells)])
    problem = f"the {name} in '{{}}' may mark decimals or thousands"
    remedy = f"set decimal={name}, or save it without thousands separators"
    refuse_cells(column, column == doubtful.iloc[0], f"{problem}; {remedy}")


def _convert(column: pd.Series, is_number: BoolArray, decimal: DecimalMark) -> pd.Series:
    """Booleans, dates or labels, from a column that does not hold numbers alone."""
    column = _as_text(column)
    is_present = ~column.isin(MISSING)
    text = column[is_present]
    # As objects, so that Python's patterns serve, which know every script's digits and spaces.
    labels = text.drop_duplicates().astype(object)
    if (is_boolean := labels.str.lower().isin(["true", "false"])).all():
        values = (text.str.lower() == "true").reindex(column.index)
        return values if values.hasnans else values.astype(bool)
    if (is_date := labels.str.fullmatch(DATE)).mean() > 0.5:
        refuse_cells(labels, ~is_date, f"'{{}}' is not a date like the others; {AS_WRITTEN}")
        return _as_dates(text.astype(object)).reindex(column.index)
    if is_number.any() or labels.str.fullmatch(DRESSED_NUMBER).mean() > 0.5:
        advice = "write bare numbers, without thousands separators or units, under one header row"
        problem = f"'{{}}' is not a number with a decimal {decimal}; {advice}, or {AS_WRITTEN}"
        refuse_cells(column, is_present & ~is_number, problem)
    if is_boolean.sum() > 1:
        refuse_cells(labels, ~is_boolean, f"'{{}}' is neither true nor false; {AS_WRITTEN}")
    text = text.str.replace("[\\s\N{NO-BREAK SPACE}]+", " ", regex=True).str.normalize("NFC")
    labels = text.drop_duplicates().astype(object)
    folded = labels.str.normalize("NFKC").str.casefold().str.rstrip(".")
    folded = folded.str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if (is_repeat := folded.duplicated()).any():
        first = labels[folded == folded[is_repeat].iloc[0]].iloc[0]
        problem = f"'{{}}' is nearly '{first}'; spell them alike, or {AS_WRITTEN}"
        refuse_cells(labels, is_repeat, problem)
    return text.astype(str).reindex(column.index)


def _narrow(values: FloatArray) -> NDArray[np.number]:
    is_whole = (values == values.round()) & (np.abs(values) < 2**53)
    return values.astype(np.int64) if is_whole.all() else values


def _as_dates(text: pd.Series) -> pd.Series:
    """Dates in the one order of day and month that fits them all. Offsets are turned to UTC."""
    formats: set[str | None] = {"ISO8601"}
    if not text.iloc[0][:4].isdecimal():
        with warnings.catch_warnings(action="ignore"):  # That a date fits only the other order.
            formats = {guess_datetime_format(text.iloc[0], first) for first in (False, True)}
    advice = f"write dates as 2024-01-31, or {AS_WRITTEN}"
    refuse_cells(text, pd.Series(formats == {None}, text.index), f"'{{}}' is in doubt; {advice}")
    readings = [
        pd.to_datetime(text, format=each, errors="coerce", utc=True)
        for each in sorted(filter(None, formats))
    ]
    best, *others = sorted(readings, key=lambda dates: dates.isna().sum())
    refuse_cells(text, best.isna(), f"'{{}}' is not a date like the others; {advice}")
    for other in (dates for dates in others if not dates.hasnans):
        refuse_cells(text, other != best, f"'{{}}' may give the day or the month first; {advice}")
    return best.dt.tz_localize(None)


def _as_categories(column: pd.Series) -> pd.Series:
    if _is_text(column.dtype):
        column = _as_text(column)
        text = column[~column.isin(MISSING)]
        # Whole numbers keep their order, and the missing marks that numbers have.
        is_coded = text.str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.0)?").all()
        kept = (
            text.astype(float).astype(int)
            if is_coded
            else column[column != ""].str.normalize("NFC")
        )
        return kept.astype("category").reindex(column.index)
    return column.astype("category")
