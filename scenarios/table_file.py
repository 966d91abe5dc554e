"""Reading a CSV or Parquet file as named columns, and converting them to numbers strictly."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from simstudy.errors import StudyError, unknown
from simstudy.numerics.arrays import FloatArray

DecimalMark = Literal["point", "comma"]

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}


@dataclass(frozen=True, eq=False, slots=True)
class TableFile:
    """`fields` is a DataFrame with columns 0, 1, ... and the file's own row numbers as index."""

    path: Path
    names: list[str]
    fields: Any

    def find(self, column: str | int) -> int:
        """The place of a column, given by name (spaces and case aside) or by number from 1."""
        wanted = _plain(str(column))
        places = [place for place, name in enumerate(self.names) if _plain(name) == wanted]
        if len(places) > 1:
            raise StudyError(f"{self.path} has {len(places)} columns called '{column}'")
        if places and isinstance(column, str):
            return places[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        error = unknown("column", column, self.names)
        raise StudyError(f"{self.path}: {error} (if a title was read as the header, set skip_rows)")

    def fault(self, place: int, row: int, problem: str) -> StudyError:
        """The error for the `row`-th value of a column, counted from 0."""
        where = f"column '{self.names[place]}', row {self.fields.index[row]}"
        return StudyError(f"{self.path}, {where}: {problem}")

    def numbers(self, places: list[int], decimal: DecimalMark | None) -> FloatArray:
        """These columns as finite doubles. One decimal mark holds for all of them."""
        mark = MARKS[decimal or self._decimal_mark(places)]
        return np.column_stack([self._column(place, mark) for place in places])

    def _decimal_mark(self, places: list[int]) -> DecimalMark:
        """A mark is decimal if some number shows that it cannot group thousands."""
        text = {place: self.fields[place] for place in places if not self._is_numeric(place)}
        doubts: dict[DecimalMark, StudyError] = {}
        for name, mark in MARKS.items():
            for place, column in text.items():
                marked = column.str.fullmatch(_number(mark)) & column.str.contains(
                    mark, regex=False
                )
                if (marked & ~column.str.fullmatch(THOUSANDS)).any():
                    return name
                if marked.any() and name not in doubts:
                    row = int(marked.to_numpy().argmax())
                    problem = f"the {name} in '{column.iloc[row]}' may mark decimals or thousands"
                    remedy = f"set decimal={name}, or save the file without thousands separators"
                    doubts[name] = self.fault(place, row, f"{problem}; {remedy}")
        if "comma" in doubts:
            raise doubts["comma"]
        # Points group thousands only where files are saved with semicolons.
        if "point" in doubts and b";" in self.path.read_bytes():
            raise doubts["point"]
        return "point"

    def _is_numeric(self, place: int) -> bool:
        return self.fields[place].dtype.kind in "biuf"

    def _column(self, place: int, mark: str) -> FloatArray:
        column = self.fields[place]
        if self._is_numeric(place):
            values = column.to_numpy(np.float64, na_value=np.nan)
        else:
            numbers = column.where(column.str.fullmatch(_number(mark)), "nan")
            values = numbers.str.replace(mark, ".", regex=False).to_numpy(object).astype(np.float64)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            problem = f"'{column.iloc[row]}' is not a finite number with '{mark}' as decimal mark"
            missing = column.isna().iloc[row] or column.iloc[row] == ""
            problem = "the value is missing" if missing else problem
            if re.match(THOUSANDS, str(column.iloc[row])):
                problem += "; save the file without thousands separators"
            elif row == 0:
                problem += " (`features` leaves columns out, and `skip_rows` a title)"
            raise self.fault(place, row, problem)
        return values


def _number(mark: str) -> str:
    return NUMBER.replace(r"\.", f"[{mark}]")


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def read_table(path: Path, *, header: bool = True, skip_rows: int = 0) -> TableFile:
    """Read a Parquet file, known by its suffix, or a delimited text file in UTF-8."""
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    table = _read_parquet(path) if is_parquet else _read_text(path, header, skip_rows)
    if table.fields.empty:
        raise StudyError(f"{path} has no rows of data")
    return table


def _read_parquet(path: Path) -> TableFile:
    import pandas as pd

    try:
        frame = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise StudyError(f"{path} cannot be read as Parquet: {error}") from None
    names = [str(name) for name in frame.columns]
    frame.columns, frame.index = range(len(names)), range(1, len(frame) + 1)
    for place in frame:
        if frame[place].dtype.kind not in "biuf":
            frame[place] = frame[place].astype("string").fillna("").str.strip()
    return TableFile(path, names, frame)


def _read_text(path: Path, header: bool, skip_rows: int) -> TableFile:
    fields = _text_fields(path, skip_rows)
    filled = (fields != "").astype(bool)
    widths = filled.sum(axis=1)
    if not (widths > 1).any():
        raise StudyError(f"{path} has fewer than two columns; {_ADVICE}")
    # Spreadsheets pad a title to the table's width: it is a row of one field above the header.
    is_title = ~(widths > 1).cummax() & header & ~fields[0].str.fullmatch(_number(".,"))
    fields = fields.loc[(widths > 0) & ~is_title]
    fields = fields.loc[:, (fields != "").any()]
    fields.columns = range(fields.shape[1])
    if not header:
        return TableFile(path, [str(place + 1) for place in fields.columns], fields)
    names = fields.iloc[0]
    is_numbered = names.tolist() == [str(place) for place in fields.columns]
    if (names.str.fullmatch(_number(".,")) | (names == "")).all() and not is_numbered:
        raise StudyError(f"{path}, row {fields.index[0]} holds numbers, not names; {_ADVICE}")
    return TableFile(path, names.tolist(), fields.iloc[1:])


_ADVICE = (
    "the first line must be the header: set skip_rows to pass over a title or empty lines above "
    "it, or header=false if there is none"
)


def _text_fields(path: Path, skip_rows: int) -> Any:
    import pandas as pd

    try:
        fields = pd.read_csv(
            path,
            sep=None,
            engine="python",
            dtype=str,
            encoding="utf-8-sig",
            header=None,
            skiprows=skip_rows,
            keep_default_na=False,
            skip_blank_lines=False,
        )
    except UnicodeError:
        raise StudyError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
    except OSError as error:
        raise StudyError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise StudyError(f"{path} is not one table ({error}); {_ADVICE}") from None
    fields.index = range(skip_rows + 1, skip_rows + 1 + len(fields))
    return fields.fillna("").apply(lambda column: column.astype("string").str.strip())
