"""Estimates with their intervals, as dots, lines and bands.

They come as a table with the columns `value`, `low` and `high`, and perhaps `inner_low` and
`inner_high` for a thicker bar. What lies beyond the axis is marked at its edge.
"""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.figures.canvas import Canvas, count_characters, wrap_text
from simstudy.figures.scales import DIGIT, Scale, inches_of
from simstudy.figures.style import GUIDE, SPACING, Keywords, Look
from simstudy.figures.view import is_numeric
from simstudy.numerics.arrays import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Places = dict[Hashable, float]
BARS = {("low", "high"): 0.9, ("inner_low", "inner_high"): 2.4}
# More points than this are a curve in a band, not dots with bars.
MOST_DOTS = 16
MARKERS_PER_CURVE = 6
# Curves of more points than this are jagged, and thick lines would hide one another.
DENSE = 120
RING: Keywords = {
    "linestyle": "",
    "marker": "o",
    "markersize": 8,
    "markerfacecolor": "none",
    "markeredgewidth": 0.6,
}


class Turn(NamedTuple):
    """A series' place among those of its panel."""

    place: int
    of: int


def scale_panels(
    canvas: Canvas, data: pd.DataFrame, log: bool | None
) -> Iterator[tuple["Axes", pd.DataFrame, Scale]]:
    """Each panel with the range of its values. `log` is the plot's own preference."""
    layout = canvas.view.layout
    log = log if layout.log_y is None else layout.log_y
    for ax, part in canvas.panels(data):
        basis = data if layout.share_y is not False else part
        others = basis.filter(["low", "high", "reference", "guarantee_low", "guarantee_high"])
        yield ax, part, Scale.fit(basis["value"], others, log, layout.limits)


def draw_list(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale) -> None:
    """One series under another, with values along the horizontal axis."""
    view, series = canvas.view, canvas.series(data)
    for place, (_, look, part) in enumerate(series):
        places = np.full(len(part), place)
        draw_dots(canvas, ax, places, part, scale, look.line(linestyle=""), sideways=True)
    room = 2.3 if canvas.figure.bbox.width / canvas.figure.dpi > 5 else 1.7
    names = [wrap_text(view.series_name(value), room) for value, *_ in series]
    ax.set_yticks(range(len(series)), names, linespacing=SPACING)
    ax.set_ylim(len(series) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#e4e4e4", linewidth=0.5)
    ax.set_axisbelow(True)
    scale.apply(ax, "x", room=0.65)


def place_along(canvas: Canvas, ax: "Axes", x: pd.Series, log: bool | None = None) -> Places:
    """Set up the horizontal axis for the values in `x`, and return the place of each."""
    values = list(x.unique())
    if is_numeric(x):
        asked = canvas.view.layout.log_x
        Scale.of_key(values, log if asked is None else asked).apply(ax, "x", values)
        return {value: value for value in values}
    texts = [canvas.view.words.value(str(x.name), value) for value in values]
    inches = inches_of(ax)[0] / len(values)
    is_crowded = max(map(count_characters, texts)) * DIGIT > inches
    turned: Keywords = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(
        range(len(values)), [wrap_text(t, 1.7) for t in texts], **turned if is_crowded else {}
    )
    ax.set_xlim(-0.5, len(values) - 0.5)
    return {value: place for place, value in enumerate(values)}


def draw_series(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, x: str, places: Places, scale: Scale
) -> None:
    """Dots are set a little apart and a curve's markers take turns, so no series hides another."""
    from matplotlib.transforms import offset_copy

    series = [(look, part) for _, look, part in canvas.series(data) if len(part)]
    is_ordered = is_numeric(data[x])
    spots = ax.transData.transform([(place, 1) for place in sorted(places.values())])[:, 0]
    room = np.diff(spots).min(initial=ax.bbox.width) * 72 / ax.figure.dpi
    step = np.clip(0.55 * room / (len(series) or 1), 1.2, 3.5 if is_ordered else 7)
    for turn, (look, part) in enumerate(series):
        part = part.sort_values(x) if is_ordered else part
        at = part[x].map(places).to_numpy(np.float64)
        if is_ordered and len(places) > MOST_DOTS:
            _draw_curve(canvas, ax, at, part, scale, look, Turn(turn, len(series)))
            continue
        shift = step * (turn - (len(series) - 1) / 2)
        moved = offset_copy(ax.transData, canvas.figure, shift, 0, units="points")
        line = look.line(transform=moved, linestyle=look.dashes if is_ordered else "")
        draw_dots(canvas, ax, at, part, scale, line)
    scale.apply(ax, "y")
    canvas.name_series(**{} if is_ordered else {"linestyle": ""})


def _draw_curve(
    canvas: Canvas,
    ax: "Axes",
    at: ArrayLike,
    data: pd.DataFrame,
    scale: Scale,
    look: Look,
    turn: Turn,
) -> None:
    # Many bands together would make a dark blot.
    shade = min(0.16, 0.5 / turn.of)
    for low, high in BARS:
        if low in data:
            ends = scale.clamp(data[low]), scale.clamp(data[high])
            ax.fill_between(at, *ends, color=look.colour, alpha=shade, linewidth=0)
    gap = max(np.size(at) // MARKERS_PER_CURVE, turn.of)
    line = look.line(markevery=(turn.place * gap // turn.of, gap))
    line |= {"linewidth": 0.6} if np.size(at) > DENSE else {}
    ax.plot(at, _inside(data["value"], scale), **line)
    edge = {"color": look.colour, "head": 3, "inset": 2.5 * turn.place}
    mark_beyond(canvas, ax, at, data[["value"]], scale, edge)
    mark_failures(canvas, ax, at, data, look, turn)


def mark_failures(
    canvas: Canvas, ax: "Axes", at: ArrayLike, data: pd.DataFrame, look: Look, turn: Turn
) -> None:
    """A cross at the top of the panel for each point of a curve at which replications failed."""
    from matplotlib.transforms import offset_copy

    if "failed" in data and data["failed"].any():
        places = np.asarray(at)[data["failed"] > 0]
        tick = {"linestyle": "", "marker": "x", "markersize": 3, "markeredgewidth": 0.6}
        top = offset_copy(
            ax.get_xaxis_transform(), canvas.figure, 0, -3.5 * turn.place - 2, "points"
        )
        line: Keywords = canvas.guide("Some replications failed", **tick) | {"color": look.colour}
        ax.plot(places, np.ones(len(places)), transform=top, **line)


def draw_dots(
    canvas: Canvas,
    ax: "Axes",
    at: ArrayLike,
    data: pd.DataFrame,
    scale: Scale,
    line: Keywords,
    *,
    sideways: bool = False,
    bar: float = 1,
) -> None:
    """`bar` scales the thickness of the intervals."""
    order = -1 if sideways else 1
    shared = {key: line[key] for key in ("color", "transform") if key in line}
    for (low, high), width in BARS.items():
        if low in data:
            bars = segments(at, scale.clamp(data[low]), scale.clamp(data[high]))
            ax.plot(*bars[::order], linewidth=bar * width, solid_capstyle="butt", **shared)
    if "inner_low" in data:
        rim = {"markeredgecolor": "white", "markeredgewidth": 0.5}
        line = line | rim | {"markersize": line["markersize"] + 1.5}
    ax.plot(*(at, _inside(data["value"], scale))[::order], **line, zorder=2.5)
    if "failed" in data and data["failed"].any():
        ring = canvas.guide("Some replications failed", **RING) | shared
        spots = at, _inside(data["value"].where(data["failed"] > 0), scale)
        ax.plot(*spots[::order], **ring)
    mark_beyond(canvas, ax, at, data.filter(["low", "high", "value"]), scale, line, sideways)


def segments(at: ArrayLike, low: ArrayLike, high: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Many bars as one broken line, which is far quicker to draw."""
    gaps = np.full(np.size(at), np.nan)
    return np.column_stack([at, at, gaps]).ravel(), np.column_stack([low, high, gaps]).ravel()


def mark_beyond(
    canvas: Canvas,
    ax: "Axes",
    at: ArrayLike,
    data: pd.DataFrame,
    scale: Scale,
    line: Keywords,
    sideways: bool = False,
) -> None:
    """A triangle at the edge: filled for an infinite value, and hollow for one off the scale.

    `line` gives its colour, and perhaps a transform, a size as `head` and an `inset` in points.
    """
    from matplotlib.transforms import offset_copy

    values, order = data.to_numpy(np.float64), -1 if sideways else 1
    heads = "<>" if sideways else "v^"
    edges = ((values < scale.low, scale.low, 1), (values > scale.high, scale.high, -1))
    for head, (beyond, edge, inwards) in zip(heads, edges, strict=True):
        for text, kind in (("Off the scale", np.isfinite), ("Infinite", np.isinf)):
            places = np.asarray(at)[(beyond & kind(values)).any(axis=1)]
            if not len(places):
                continue
            look: Keywords = {"linestyle": "", "markersize": 4, "markeredgewidth": 0.6, "zorder": 3}
            look |= {"markerfacecolor": "white"} if kind is np.isfinite else {}
            canvas.entries.setdefault(text, look | {"color": GUIDE, "marker": heads[1]})
            x, y = (0, inwards * line.get("inset", 0))[::order]
            moved = offset_copy(line.get("transform", ax.transData), canvas.figure, x, y, "points")
            look |= {"color": line["color"], "markersize": line.get("head", 4), "transform": moved}
            points = (places, np.full(len(places), edge))[::order]
            ax.plot(*points, marker=head, clip_on=False, in_layout=False, **look)


def _inside(values: pd.Series, scale: Scale) -> FloatArray:
    return values.where(values.between(scale.low, scale.high)).to_numpy(np.float64)
