"""A table as people save it, as a DataFrame: read as it was meant, or refused by row and column."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from simstudy.errors import StudyError, require_known, unknown
from simstudy.store.table_values import NUMBER, DecimalMark, convert_columns

Column = str | int
Rows = dict[int, tuple[str, ...]]

# Numbers and names often hold commas, and seldom the others: a tie goes to the first.
DELIMITERS = "\t;|,"
UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.\d+")
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
HEADER_ADVICE = "set skip_rows to pass over lines above the header, or header=false if it has none"


def read_table(
    path: Path | str,
    *,
    columns: Sequence[Column] | None = None,
    categorical: Sequence[Column] = (),
    delimiter: str | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a delimited text file, an Excel workbook or a Parquet file, and guess at nothing.

    Each column becomes numbers, booleans, dates or text, with missing values where cells are empty
    or hold a mark such as NA. Empty rows, a title and an unnamed column of row labels are left out.

    Parameters
    ----------
    path : path
        A workbook (.xlsx, .xlsm), Parquet (.parquet, .pq), or text under any other suffix.
    columns : list of str or int, optional
        The columns to read, by name (case and spaces aside) or by number from 1. By default all.
    categorical : list of str or int
        Columns to take as categories, as they are written, even if they look like numbers or dates.
    delimiter : str, optional
        By default whichever of tab, semicolon, bar and comma splits the rows evenly, or else space.
    encoding : str
        That of a text file, such as "cp1252" or "utf-16".
    decimal : {"point", "comma"}, optional
        By default whichever mark some number shows not to group thousands.
    header : bool, optional
        Whether the first row names the columns. By default it must, and must not look like data.
    skip_rows : int
        How many rows to pass over first.
    sheet : str, optional
        Needed if several sheets of a workbook hold values.

    Returns
    -------
    DataFrame
        Its index holds the file's own row numbers.

    Raises
    ------
    StudyError
        If the file can be read in more than one way. The message names the place and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "homes.csv")
    ...     _ = path.write_text("area, m2;sold\\n61,5;TRUE\\nNA;FALSE\\n")
    ...     read_table(path).to_dict("list")
    {'area, m2': [61.5, nan], 'sold': [True, False]}
    """
    file = open_table(Path(path), delimiter, encoding, header, skip_rows, sheet, keep_index=True)
    places = file.named_places() if columns is None else [file.find(each) for each in columns]
    for name, count in Counter(file.names[place] for place in places).items():
        if count > 1:
            raise StudyError(f"{path} has {count} columns called '{name}'")
    return file.convert(places, categorical, decimal)


@dataclass(frozen=True, eq=False, slots=True)
class TableFile:
    """`cells` has the columns 0, 1, ... and the file's own row numbers as its index."""

    path: Path
    names: list[str]
    cells: pd.DataFrame
    delimiter: str | None = None

    def find(self, column: Column) -> int:
        """The place of a column, given by name (spaces and case aside) or by number from 1."""
        wanted = _fold(str(column))
        places = [place for place, name in enumerate(self.names) if _fold(name) == wanted]
        places = [place for place in places if self.names[place] == column] or places
        if len(places) > 1:
            raise StudyError(f"{self.path} has {len(places)} columns called '{column}'")
        if places and isinstance(column, str):
            return places[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        raise StudyError(f"{self.path}: {unknown('column', column, self.names)}")

    def named_places(self) -> list[int]:
        """Every column but the row labels, which pandas and R save first and without a name."""
        unnamed = [place for place, name in enumerate(self.names) if UNNAMED.fullmatch(name)]
        for order, place in enumerate(unnamed):
            labels = self.cells[place].astype("string")
            are_names = labels.is_unique and not labels.str.fullmatch(NUMBER).any()
            if place != order or not (are_names or labels.str.isdecimal().all()):
                raise StudyError(f"column {place + 1} of {self.path} has no name; {HEADER_ADVICE}")
        return list(range(len(unnamed), len(self.names)))

    def convert(
        self, places: list[int], categorical: Iterable[Column], decimal: DecimalMark | None
    ) -> pd.DataFrame:
        """These columns under their names, each of the type that its cells show."""
        declared = {self.find(column) for column in categorical}
        cells = self.cells[places].set_axis([self.names[place] for place in places], axis=1)
        as_written = [place in declared for place in places]
        try:
            return convert_columns(cells, as_written, decimal, self.delimiter == ";")
        except StudyError as error:
            raise StudyError(f"{self.path}, {error}") from None


def _fold(name: str) -> str:
    return "_".join(name.casefold().split())


def open_table(
    path: Path,
    delimiter: str | None,
    encoding: str,
    header: bool | None,
    skip_rows: int,
    sheet: str | None,
    keep_index: bool = False,
) -> TableFile:
    """The names and cells of a file. `keep_index` makes columns of a Parquet file's named index."""
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            cells = frame.reset_index(drop=not (keep_index and all(frame.index.names)))
            names = list(map(str, cells.columns))
            cells.columns, cells.index = range(len(names)), range(1, len(cells) + 1)
        else:
            if suffix in (".xlsx", ".xlsm"):
                rows = _read_sheet(path, sheet)
            else:
                rows, delimiter = _split_text(path.read_text(encoding), delimiter, skip_rows)
            rows = {n: row for n, row in rows.items() if n > skip_rows}
            names, cells = _find_table(rows, header, delimiter)
    except UnicodeError:
        raise StudyError(
            f"{path} is not {encoding} text; set encoding, for example to cp1252 or utf-16, "
            "or save it as CSV in UTF-8, as xlsx or as Parquet"
        ) from None
    except (OSError, ValueError, LookupError, BadZipFile) as error:
        raise StudyError(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from None
    if cells.empty:
        raise StudyError(f"{path} has no rows of data")
    return TableFile(path, names, cells.rename_axis("row"), delimiter)


def _split_text(text: str, delimiter: str | None, skip_rows: int) -> tuple[Rows, str]:
    lines = io.StringIO(text.removeprefix("\ufeff")).readlines()[skip_rows:]
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):
        delimiter, lines[0] = delimiter or hint[1], ""
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter or _choose_delimiter(lines[:200])
    if len(delimiter) != 1:
        raise ValueError(f"delimiter must be one character or 'tab', not {delimiter!r}")
    rows: Rows = {}
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            rows[skip_rows + len(rows) + 1] = tuple(map(str.strip, row))
    except csv.Error as error:
        raise ValueError(
            f"the quotes in row {skip_rows + len(rows) + 1} are amiss ({error})"
        ) from None
    return rows, delimiter


def _choose_delimiter(lines: list[str]) -> str:
    def even_rows(delimiter: str) -> int:
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max(DELIMITERS, key=even_rows)
    return best if even_rows(best) else " "


def _read_sheet(path: Path, name: str | None) -> Rows:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They concern styles, which are not read.
        book = openpyxl.load_workbook(path, data_only=True)
    tables = [each for each in book if min(each.max_row, each.max_column) > 1]
    shown = [each.title for each in tables if each.sheet_state == "visible"]
    if name is None and len(shown) > 1:
        raise ValueError(f"it has tables on several sheets; set sheet to one of {shown}")
    name = name or [*shown, *book.sheetnames][0]
    require_known("sheet", name, among=book.sheetnames)
    rows = [["" if cell is None else str(cell) for cell in row] for row in book[name].values]
    for left, top, _, bottom in (merged.bounds for merged in book[name].merged_cells.ranges):
        for row in rows[top:bottom]:
            row[left - 1] = rows[top - 1][left - 1]
    return {n: tuple(map(str.strip, row)) for n, row in enumerate(rows, 1)}


def _find_table(
    rows: Rows, header: bool | None, delimiter: str | None
) -> tuple[list[str], pd.DataFrame]:
    filled = {n: sum(map(bool, row)) for n, row in rows.items()}
    top = next((n for n, count in filled.items() if count > 1), None)
    if top is None:
        raise ValueError("no row has two or more columns; is it empty, or is delimiter needed?")
    # A title is a row of one field above the header.
    rows = {n: row for n, row in rows.items() if filled[n] and (n >= top or header is False)}
    first, *body = rows.values()
    # R's write.table leaves the row names out of the header. Stray decimal commas look the same.
    is_short = {len(row) for row in body} == {len(first) + 1} and any(row[-1] for row in body)
    if is_short and header is not False:
        if delimiter == "," or len({row[0] for row in body}) < len(body):
            raise ValueError(
                f"row {top} has one field fewer than all the others; name every column, "
                "or in R's write.table set row.names = FALSE"
            )
        rows[top] = ("", *first)
    grid = np.array(list(zip_longest(*rows.values(), fillvalue="")), object)
    used = np.flatnonzero((grid != "").any(axis=1))
    widths = {n: min(len(row), used[-1] + 1) for n, row in rows.items()}
    start, end = min(rows), max(rows)
    if uneven := next((n for n, width in widths.items() if width != widths[start]), None):
        raise ValueError(
            f"row {uneven} has {widths[uneven]} fields and row {start} has {widths[start]}; "
            f"mend the row, name the delimiter, {HEADER_ADVICE}"
        )
    last = next(filter(None, rows[end]))
    if TOTAL.fullmatch(last) and np.count_nonzero(grid == last) == 1:
        raise ValueError(f"row {end} holds totals; delete it")
    cells = pd.DataFrame(grid[used].T, list(rows), dtype=object)
    if header is False:
        return [str(place + 1) for place in cells.columns], cells
    names = cells.iloc[0].str.normalize("NFC")
    if header is None and body and _is_like_data(names, cells.iloc[1]):
        raise ValueError(f"row {start} holds numbers, not names; {HEADER_ADVICE}, or header=true")
    return names.tolist(), cells.iloc[1:]


def _is_like_data(names: pd.Series, below: pd.Series) -> bool:
    """Whether a header has numbers wherever the next row has, other than pandas' 0, 1, 2..."""
    is_number = names.str.fullmatch(NUMBER)
    is_numbered = names[is_number].tolist() == list(map(str, range(is_number.sum())))
    return not is_numbered and (is_number | (names == ""))[below.str.fullmatch(NUMBER)].all()
