"""The panels of one figure, with its titles, legend and notes."""

import contextlib
import math
import textwrap
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.errors import StudyError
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
    escape_dollars,
    journal_style,
)
from simstudy.figures.view import View
from simstudy.figures.words import SWEPT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panels: TypeAlias = "Axes | Sequence[Axes] | NDArray[np.object_] | None"
# The width of an average character and the height of a line, in inches per point of font size.
CHARACTER, LINE = 0.47 / 72, 1.4 / 72
LONGEST_LABEL = 44
# A legend of more series than this needs the width of two columns.
MOST_IN_A_COLUMN = 5


@dataclass
class Canvas:
    """`named` and `entries` make the legend: the text and the line of each series and guide."""

    view: View
    figure: "Figure"
    axes: list["Axes"]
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
        titles = _titles(self.view.titles(), size[0])
        for at, (ax, title) in enumerate(zip(self.axes, titles, strict=True)):
            if title:
                ax.set_title(title, fontsize=FONT_SIZE - (self.columns > 2), linespacing=SPACING)
            if not self.is_ours or at + self.columns >= len(self.axes):
                ax.set_xlabel(
                    wrap_text(layout.x_label or x_label, size[0] + 0.2), linespacing=SPACING
                )
            if not self.is_ours or at % self.columns == 0:
                ax.set_ylabel(
                    wrap_text(layout.y_label or y_label, size[1] + 0.2), linespacing=SPACING
                )
            elif layout.share_y and not own_y:
                ax.tick_params(labelleft=False)
        self._add_legend()
        self._add_notes()
        numbers = data.drop(columns="panel").reset_index(drop=True)
        bare = {name: name.removeprefix(SWEPT) for name in numbers}
        numbers = numbers.rename(
            columns={k: name for k, name in bare.items() if name not in numbers}
        )
        RECORDS[self.axes[0]] = Record(numbers, " ".join([caption, *self.view.notes]))
        return self.figure

    def _add_legend(self) -> None:
        from matplotlib.lines import Line2D

        entries = [*self.named, *self.entries.items()]
        if not entries:
            return
        handles = [Line2D([], [], **line) for _, line in entries]
        texts = [textwrap.fill(text, LONGEST_LABEL) for text, _ in entries]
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
            drawn.set_text(escape_dollars(text))

    def _add_notes(self) -> None:
        if not self.view.notes:
            return
        text = wrap_text(" ".join(self.view.notes), self.figure.get_figwidth())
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
def open_canvas(view: View, ax: Panels, *, lines: int = 0, height: float = 0) -> Iterator[Canvas]:
    """The user's axes in the user's style, or a new figure in ours.

    A panel has room for a list of `lines` names, or else is at least `height` inches high.
    """
    count = view.rows["panel"].nunique()
    if ax is not None:
        axes = list(np.asarray(ax, object).flat)
        if len(axes) != count:
            keys = f" ({', '.join(map(view.words.name, view.panels))})" if view.panels else ""
            raise StudyError(
                f"this plot has {count} panel(s){keys}, but `ax` has {len(axes)}; "
                "give one axes for each, or choose cells with `where` and `methods`"
            )
        yield Canvas(view, axes[0].figure.figure, axes, 1, is_ours=False)
        return
    is_wide = count > 1 or (len(view.looks()) > MOST_IN_A_COLUMN and not lines)
    asked = view.layout.width or ("double" if is_wide else "single")
    width = WIDTHS[asked] if isinstance(asked, str) else asked
    narrowest = 1.7 if view.layout.colour in view.panels else 2.1
    columns = _columns(view, count, max(int(width / narrowest), 1))
    rows = math.ceil(count / columns)
    each = max(np.clip(0.72 * width / columns, 1.6, 2.5 if rows == 1 else 1.9), height)
    each = 0.4 + 0.25 * max(lines, 2) if lines else each
    total = view.layout.height or rows * (each + 0.13 * bool(view.panels)) + 0.15
    with journal_style():
        figure = new_figure(width, total)
        # What is written beside a list must not pass for the next panel's labels.
        figure.set_layout_engine("constrained", wspace=0.1 if lines else 0.02)
        grid = figure.add_gridspec(rows, columns)
        axes = [figure.add_subplot(grid[at]) for at in range(count)]
        yield Canvas(view, figure, axes, columns, is_ours=True)


def wrap_text(text: str, inches: float) -> str:
    return escape_dollars(textwrap.fill(text, max(int(inches / (FONT_SIZE * CHARACTER)), 12)))


def _titles(titles: list[list[str]], inches: float) -> list[str]:
    """Each on one line if they all fit, or else with a line for each key."""
    joined = [wrap_text(", ".join(parts), inches) for parts in titles]
    if not any("\n" in text for text in joined):
        return joined
    return ["\n".join(wrap_text(part, inches) for part in parts) for parts in titles]


def _columns(view: View, count: int, most: int) -> int:
    """One column for each value of the last key, if they fit."""
    last = view.rows[view.panels[-1]].nunique() if len(view.panels) > 1 else 0
    if 1 < last <= most and count % last == 0 and count // last <= 4:
        return int(last)
    return math.ceil(count / math.ceil(count / most))


def _legend_columns(texts: list[str], inches: float) -> int:
    sizes = [8 + max(map(len, text.splitlines() or [""])) for text in texts]
    for rows in range(1, len(texts)):
        columns = np.array_split(sizes, math.ceil(len(texts) / rows))
        if sum(map(max, columns)) * SMALL * CHARACTER <= inches:
            return len(columns)
    return 1
