"""The panels of one figure, with its titles, legend and notes."""

import contextlib
import math
import re
import textwrap
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.errors import StudyError
from simstudy.figures.keys import SWEPT
from simstudy.figures.saving import RECORDS, Record, new_figure
from simstudy.figures.scales import inches_of
from simstudy.figures.style import (
    FONT_SIZE,
    GUIDE,
    SMALL,
    SPACING,
    WIDTHS,
    Keywords,
    Look,
    journal_style,
)
from simstudy.figures.view import View
from simstudy.figures.words import MATH, mark_label, typeset

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panels: TypeAlias = "Axes | Sequence[Axes] | NDArray[np.object_] | None"
# The width of an average character and the height of a line, in inches per point of font size.
CHARACTER, LINE = 0.47 / 72, 1.4 / 72
LONGEST_LABEL = 44
# Holds the room of a formula while its line is wrapped.
FILLER = "\ufdd1"
# A legend of more series than this needs the width of two columns.
MOST_IN_A_COLUMN = 5


@dataclass
class Canvas:
    """`named` and `entries` make the legend: the text and the line of each series and guide."""

    view: View
    figure: "Figure"
    axes: list["Axes"]
    titles: list[list[str]]
    columns: int
    is_ours: bool
    named: list[tuple[str, Keywords]] = field(default_factory=list)
    entries: dict[str, Keywords] = field(default_factory=dict)

    def panels(self, data: pd.DataFrame) -> Iterator[tuple["Axes", pd.DataFrame]]:
        for number, ax in enumerate(self.axes):
            yield ax, data[data["panel"] == number]

    def series(self, data: pd.DataFrame) -> list[tuple[Hashable, Look, pd.DataFrame]]:
        """Every series of the figure, with its part of `data`, which may be empty."""
        colour = data[self.view.layout.colour]
        return [(value, look, data[colour == value]) for value, look in self.view.looks().items()]

    def name_series(self, **changes: object) -> None:
        """Put the series first in the legend, unless titles or ticks name them already."""
        view, colour = self.view, self.view.layout.colour
        if colour not in (view.x, *view.panels):
            looks = view.looks().items()
            self.named = [(view.series_name(key), look.line(**changes)) for key, look in looks]

    def guide(self, text: str, **changes: object) -> Keywords:
        """The keywords of a line that is not a series. It joins the legend."""
        line = {"color": GUIDE, "linewidth": 0.7, "linestyle": (0, (3, 2)), "zorder": 1.8}
        return self.entries.setdefault(text, line | changes)

    def finish(
        self, data: pd.DataFrame, caption: str, x_label: str, y_label: str, *, own_y: bool = False
    ) -> "Figure":
        """With `own_y`, every panel keeps its tick labels."""
        layout = self.view.layout
        size = inches_of(self.axes[0])
        x_label = x_label if layout.x_label is None else mark_label(layout.x_label)
        y_label = y_label if layout.y_label is None else mark_label(layout.y_label)
        titles = _titles(self.titles, size[0])
        for at, (ax, title) in enumerate(zip(self.axes, titles, strict=True)):
            if title:
                ax.set_title(title, fontsize=FONT_SIZE - (self.columns > 2), linespacing=SPACING)
            if not self.is_ours or at + self.columns >= len(self.axes):
                ax.set_xlabel(wrap_text(x_label, size[0] + 0.2), linespacing=SPACING)
            if not self.is_ours or at % self.columns == 0:
                ax.set_ylabel(wrap_text(y_label, size[1] + 0.2), linespacing=SPACING)
            elif layout.share_y is not False and not own_y:
                ax.tick_params(labelleft=False)
        self._add_legend()
        notes = self.view.write_notes()
        if notes and layout.notes:
            self._add_notes(notes)
        self.view.check_labels()
        numbers = data.drop(columns="panel").reset_index(drop=True)
        bare = {name: name.removeprefix(SWEPT) for name in numbers}
        numbers = numbers.rename(
            columns={k: name for k, name in bare.items() if name not in numbers}
        )
        RECORDS[self.axes[0]] = Record(numbers, typeset(f"{caption} {notes}".strip()))
        return self.figure

    def _add_legend(self) -> None:
        from matplotlib.lines import Line2D

        entries = [*self.named, *self.entries.items()]
        if not entries:
            return
        handles = [Line2D([], [], **line) for _, line in entries]
        texts = [_fill(text, LONGEST_LABEL) for text, _ in entries]
        look: Keywords = {"frameon": False, "columnspacing": 1.2, "handletextpad": 0.5}
        # Some versions of matplotlib drop a label that begins with an underscore.
        blanks = ["-"] * len(texts)
        if self.is_ours:
            columns = _legend_columns(texts, self.figure.get_figwidth())
            legend = self.figure.legend(
                handles, blanks, loc="outside upper center", ncols=columns, borderpad=0, **look
            )
            self._grow(math.ceil(len(texts) / columns) + sum(text.count("\n") for text in texts))
        else:
            legend = self.axes[0].legend(handles, blanks)
        for drawn, text in zip(legend.get_texts(), texts, strict=True):
            drawn.set_text(escape_text(text))

    def _add_notes(self, notes: str) -> None:
        text = wrap_text(notes, 1.2 * self.figure.get_figwidth())
        look: Keywords = {"fontsize": SMALL, "color": GUIDE, "linespacing": SPACING}
        if self.is_ours:
            self.figure.supxlabel(text, **look)
            self._grow(text.count("\n") + 1)
        else:
            below = self.axes[-1].xaxis.label
            self.axes[-1].annotate(text, (0.5, -0.3), xycoords=below, ha="center", va="top", **look)

    def _grow(self, lines: int) -> None:
        if self.view.layout.height is None:
            self.figure.set_figheight(self.figure.get_figheight() + lines * SMALL * LINE)


@contextlib.contextmanager
def open_canvas(
    view: View,
    ax: Panels,
    *,
    lines: float = 0,
    height: float = 0,
    narrowest: float = 2.1,
    below: float = 0,
    titles: Iterable[str] = (),
) -> Iterator[Canvas]:
    """The user's axes in the user's style, or a new figure in ours.

    A panel has room for a list of `lines` names, or else is at least `height` inches high.
    It is at least `narrowest` inches wide, and `below` inches are left under the last. With
    `titles`, the panels are these and not the view's.
    """
    headings = [[title] for title in titles] or view.titles()
    count = len(headings)
    if ax is not None:
        axes = list(np.asarray(ax, object).flat)
        if len(axes) != count:
            keys = f" ({', '.join(map(view.words.name, view.panels))})" if view.panels else ""
            raise StudyError(
                f"this plot has {count} panel(s){keys}, but `ax` has {len(axes)}; "
                "give one axes for each, or choose cells with `where` and `methods`"
            )
        yield Canvas(view, axes[0].figure.figure, axes, headings, 1, is_ours=False)
        return
    is_wide = count > 1 or (len(view.looks()) > MOST_IN_A_COLUMN and not lines)
    asked = view.layout.width or ("double" if is_wide else "single")
    width = WIDTHS[asked] if isinstance(asked, str) else asked
    narrowest = 1.7 if view.layout.colour in view.panels and not below else narrowest
    last = len({parts[-1] for parts in headings}) if len(headings[0]) > 1 else 0
    columns = _columns(last, count, max(int(width / narrowest), 1))
    rows = math.ceil(count / columns)
    each = max(np.clip(0.72 * width / columns, 1.6, 2.5 if rows == 1 else 1.9), height)
    each = height if below and rows > 1 else each
    each = 0.4 + 0.25 * max(lines, 2) if lines else each
    total = view.layout.height or rows * (each + 0.13 * bool(view.panels)) + 0.15 + below
    with journal_style():
        figure = new_figure(width, total)
        # What is written beside a list must not pass for the next panel's labels.
        figure.set_layout_engine("constrained", wspace=0.1 if lines else 0.02)
        grid = figure.add_gridspec(rows, columns)
        axes = [figure.add_subplot(grid[at]) for at in range(count)]
        yield Canvas(view, figure, axes, headings, columns, is_ours=True)


def wrap_text(text: str, inches: float) -> str:
    """The text as matplotlib takes it, in lines of about this width."""
    return escape_text(_fill(text, max(int(inches / (FONT_SIZE * CHARACTER)), 12)))


def escape_text(text: str) -> str:
    """Text in which matplotlib reads as mathematics only what is marked so."""
    for formula in text.split(MATH)[1::2]:
        from matplotlib.mathtext import MathTextParser

        try:
            MathTextParser("path").parse(f"${formula}$")
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise StudyError(f"matplotlib cannot set the label ${formula}$: {reason}") from None
    return typeset(text, lambda plain: plain.replace("$", r"\$"))


def count_characters(text: str) -> int:
    """Those of the longest line, with mathematics at about its printed width."""
    return max(map(len, _mask_math(text).splitlines() or [""]))


def _mask_math(text: str) -> str:
    pieces = text.split(MATH)
    printed = (re.sub(r"[\s{}_^]", "", re.sub(r"\\[A-Za-z]+", "x", each)) for each in pieces[1::2])
    pieces[1::2] = [MATH + FILLER * (len(each) - 1) for each in printed]
    return "".join(pieces)


def _fill(text: str, characters: int) -> str:
    """A formula is never broken."""
    formulas = iter(text.split(MATH)[1::2])
    lines = textwrap.fill(_mask_math(text), characters).replace(FILLER, "")
    return re.sub(MATH, lambda _: MATH + next(formulas) + MATH, lines)


def _titles(titles: list[list[str]], inches: float) -> list[str]:
    """Each on one line if they all fit, or else with a line for each key."""
    joined = [wrap_text(", ".join(parts), inches) for parts in titles]
    if not any("\n" in text for text in joined):
        return joined
    return ["\n".join(wrap_text(part, inches) for part in parts) for parts in titles]


def _columns(last: int, count: int, most: int) -> int:
    """One column for each of the `last` key's values, if they fit."""
    if 1 < last <= most and count % last == 0 and count // last <= 4:
        return last
    return math.ceil(count / math.ceil(count / most))


def _legend_columns(texts: list[str], inches: float) -> int:
    sizes = [8 + count_characters(text) for text in texts]
    for rows in range(1, len(texts)):
        columns = np.array_split(sizes, math.ceil(len(texts) / rows))
        if sum(map(max, columns)) * SMALL * CHARACTER <= inches:
            return len(columns)
    return 1
