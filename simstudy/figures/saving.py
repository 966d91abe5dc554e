"""Figures as files, with their numbers beside them."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pandas as pd

from simstudy.errors import require_known
from simstudy.figures.style import DPI, Keywords, journal_style
from simstudy.store.files import Folder
from simstudy.store.spreadsheet import as_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Without a date, the same results give the same bytes.
FORMATS: dict[str, Keywords] = {
    "png": {},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}
NUMBERS = "numbers.csv"


@dataclass(frozen=True)
class Record:
    """What one plot shows: its numbers, and a sentence that says how to read them."""

    numbers: pd.DataFrame
    caption: str


RECORDS: "WeakKeyDictionary[Axes, Record]" = WeakKeyDictionary()


def new_figure(width: float, height: float) -> "Figure":
    """Unknown to pyplot, so it is freed like any object, yet shown by a notebook."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    vars(figure)["_repr_png_"] = partial(_render_png, figure)
    return figure


def _render_png(figure: "Figure") -> bytes:
    return render(figure, ["png"])["png"]


def save(figure: "Figure", path: str | Path, *, dpi: float = 300) -> list[Path]:
    """Write a figure with its fonts embedded, and the numbers behind it as CSV.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        From any of the plots.
    path : path
        It ends in .pdf, .svg or .png; without a suffix, all three are written. The numbers go to
        NAME.numbers.csv, as NAME.csv may well be your data.
    dpi : float
        The resolution of a PNG.

    Returns
    -------
    list of Path
        The files written.

    Examples
    --------
    >>> made = pd.DataFrame({"estimate": [0.1, -0.3, 0.9], "se": 0.2, "truth": 0.0})
    >>> figure = simstudy.plot.coverage(simstudy.from_table(made))
    >>> [path.name for path in simstudy.plot.save(figure, "coverage.svg")]
    ['coverage.svg', 'coverage.numbers.csv']
    """
    path = Path(path).expanduser()
    formats = [path.suffix[1:].lower()] if path.suffix else list(FORMATS)
    require_known("figure format", *formats, among=FORMATS)
    contents = render(figure, formats, dpi)
    if records(figure):
        contents[NUMBERS] = as_csv(numbers(figure))
    for suffix, content in contents.items():
        Folder(path.parent).write(f"{path.stem}.{suffix}", content)
    return [path.with_name(f"{path.stem}.{suffix}") for suffix in contents]


def numbers(figure: "Figure") -> pd.DataFrame:
    """Give the numbers that a figure shows.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        From any of the plots.

    Returns
    -------
    DataFrame
        If the figure holds several plots, the column `plot` counts them.

    Examples
    --------
    >>> made = pd.DataFrame({"estimate": [0.1, 0.9], "se": 0.2, "truth": 0.0})
    >>> len(simstudy.plot.numbers(simstudy.plot.coverage(simstudy.from_table(made))))
    1
    """
    tables = [record.numbers for record in records(figure)]
    if len(tables) > 1:
        return pd.concat([t.assign(plot=at) for at, t in enumerate(tables, 1)], ignore_index=True)
    return tables[0] if tables else pd.DataFrame()


def caption(figure: "Figure") -> str:
    """Say in words what a figure shows.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        From any of the plots.

    Returns
    -------
    str
        A sentence on what is drawn, followed by the notes on failures and omissions.

    Examples
    --------
    >>> made = pd.DataFrame({"estimate": [0.1, 0.9], "se": 0.2, "truth": 0.0})
    >>> text = simstudy.plot.caption(simstudy.plot.coverage(simstudy.from_table(made)))
    """
    return " ".join(record.caption for record in records(figure))


def records(figure: "Figure") -> list[Record]:
    return [RECORDS[ax] for ax in figure.axes if ax in RECORDS]


def render(figure: "Figure", formats: Sequence[str], dpi: float = DPI) -> dict[str, bytes]:
    """The layout is worked out once, not twice for each format."""
    contents = {}
    engine = figure.get_layout_engine()
    with journal_style():
        if engine is not None:
            engine.execute(figure)
        figure.set_layout_engine(None)
        try:
            for suffix in formats:
                buffer = io.BytesIO()
                figure.savefig(buffer, format=suffix, dpi=dpi, **FORMATS[suffix])
                contents[suffix] = buffer.getvalue()
        finally:
            figure.set_layout_engine(engine)
    return contents
