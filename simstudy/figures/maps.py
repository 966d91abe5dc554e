"""Plots with two dimensions: a measure over two keys, and one measure against another."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.canvas import Canvas, Panels, escape_text, open_canvas
from simstudy.figures.estimates import estimates_of, keep_measure
from simstudy.figures.marks import draw_dots, mark_beyond, scale_panels, segments
from simstudy.figures.scales import DIGIT, Scale, inches_of
from simstudy.figures.style import SMALL, Keywords, Look
from simstudy.figures.view import View, is_numeric
from simstudy.figures.words import format_short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import QuadMesh
    from matplotlib.figure import Figure

MOST_WRITTEN = 8
# Points that cannot be set apart must not hide one another.
HOLLOW: Keywords = {"markerfacecolor": "none", "markeredgewidth": 0.8, "markersize": 5}


def heatmap(
    results: Analysis,
    ax: Panels = None,
    *,
    measure: str = "coverage",
    y: str | None = None,
    **layout: object,
) -> "Figure":
    """Draw a measure over two swept keys, with a panel for each method.

    A measure with a nominal level is white there, red below it and blue above it.

    Parameters
    ----------
    measure : str
        A column of ``results.summary``.
    y : str, optional
        The key on the vertical axis.

    Examples
    --------
    >>> grid = {"n": [10, 20, 40], "alpha": [0.05, 0.1]}
    >>> results = simstudy.run("positive_scores", ["empirical_bound"], grid=grid, replications=200)
    >>> figure = simstudy.plot.heatmap(results)
    """
    view = View.of(results, layout, [measure])
    keep_measure(view, measure)
    view.x, y = _two_keys(view, y)
    view.arrange(apart=True, along=[y])
    data = estimates_of(view, measure).assign(**{y: view.rows[y]})
    data, label = data.drop(columns=["low", "high"], errors="ignore"), view.words.heading(measure)
    shades = data["value"]
    if "reference" in data and data["reference"].nunique() > 1:
        shades, label = shades - data["reference"], f"{label} less nominal"
    columns, lines = (_in_order(data[key]) for key in (view.x, y))
    with open_canvas(view, ax, height=0.16 * min(len(lines), 12) + 0.7) as canvas:
        colours = _colours(view, shades, data.get("reference"))
        for panel, part in canvas.panels(data.assign(shade=shades)):
            grid = part.pivot(index=y, columns=view.x, values="shade").reindex(
                lines, columns=columns
            )
            mesh = _draw_grid(canvas, panel, grid, colours)
        low, high = colours["norm"].vmin, colours["norm"].vmax
        ends = (shades < low).any(), (shades > high).any()
        extend = ("neither", "min", "max", "both")[ends[0] + 2 * ends[1]]
        bar = canvas.figure.colorbar(mesh, ax=canvas.axes, label=escape_text(label), extend=extend)
        if measure.endswith("coverage") and low < 1 < high:
            bar.ax.set_ylim(top=1)
        keys = [view.words.heading(key) for key in (view.x, y)]
        caption = f"{label} by {view.words.name(view.x)} and {view.words.name(y)}."
        return canvas.finish(data, f"{caption} Grey cells have no result.", *keys)


def tradeoff(
    results: Analysis,
    ax: Panels = None,
    *,
    measure: str = "coverage",
    against: str = "length_median",
    **layout: object,
) -> "Figure":
    """Draw one measure against another. A line follows each method along the swept key `x`.

    Parameters
    ----------
    measure, against : str
        The columns of ``results.summary`` for the vertical and the horizontal axis.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.tradeoff(results)
    """
    view = View.of(results, layout, [measure, against])
    for name in (measure, against):
        keep_measure(view, name)
    view.choose_x()
    view.arrange()
    other = estimates_of(view, against).filter(["value", "low", "high"]).add_prefix("against_")
    data = estimates_of(view, measure).join(other)
    path, view.x = view.x, None
    caption = f"{view.words.heading(measure)} against {view.words.name(against)}."
    if path != view.layout.colour:
        data = data.sort_values(path, kind="stable") if is_numeric(data[path]) else data
        first, last = (view.words.value(str(path), data[path].iloc[at]) for at in (0, -1))
        view.notes.append(f"{view.words.heading(str(path))}: {first} (larger marker) to {last}.")
    across = Scale.fit(other["against_value"], other, view.layout.log_x)
    with open_canvas(view, ax) as canvas:
        for panel, part, scale in scale_panels(canvas, data, False):
            for _, look, own in canvas.series(part):
                _draw_path(canvas, panel, own, (across, scale), look)
            for level in part["reference"].unique() if "reference" in part else ():
                panel.axhline(level, **canvas.guide("Nominal"))
            scale.apply(panel, "y")
            across.apply(panel, "x")
        canvas.name_series(**HOLLOW, **{"linestyle": ""} if path == view.layout.colour else {})
        caption += " Bars are 95% Monte Carlo intervals."
        return canvas.finish(data, caption, *map(view.words.heading, (against, measure)))


def _draw_path(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, scales: tuple[Scale, Scale], look: Look
) -> None:
    across, scale = scales
    x, y = across.clamp(data["against_value"]), scale.clamp(data["value"])
    line = look.line(**HOLLOW)
    draw_dots(canvas, ax, x, data, scale, line)
    if "against_low" in data:
        bars = segments(y, *(across.clamp(data[f"against_{end}"]) for end in ("low", "high")))
        ax.plot(*bars[::-1], color=look.colour, linewidth=0.9)
    if len(data) > 1:
        ax.plot(x[:1], y[:1], **look.line(**HOLLOW | {"markersize": 8}))
    mark_beyond(canvas, ax, y, data[["against_value"]], across, line, sideways=True)


def _two_keys(view: View, y: str | None) -> tuple[str, str]:
    y = y and view.keys.column(y)
    taken = [view.layout.x, y, *(view.layout.panels or [])]
    free = [key for key in dict.fromkeys([*view.numeric(), *view.varying()]) if key not in taken]
    keys = [key or (free.pop(0) if free else None) for key in (view.layout.x, y)]
    if keys[0] is None or keys[1] is None or keys[0] == keys[1]:
        raise StudyError("a heat map needs two swept keys")
    return keys[0], keys[1]


def _in_order(values: pd.Series) -> list[Hashable]:
    return sorted(values.unique()) if is_numeric(values) else list(values.unique())


def _colours(view: View, shades: pd.Series, reference: pd.Series | None) -> Keywords:
    from matplotlib import colormaps, colors

    is_centred = reference is not None and view.layout.limits is None
    log = False if is_centred else view.layout.log_y
    scale = Scale.fit(shades, log=log, limits=view.layout.limits)
    norm = (colors.LogNorm if scale.log else colors.Normalize)(scale.low, scale.high)
    if reference is not None and is_centred:
        centre = reference.iloc[0] if reference.nunique() == 1 else 0
        # Never so narrow that Monte Carlo noise looks like a departure.
        reach = max(centre - scale.low, scale.high - centre, 0.5 * view.rows["alpha"].min())
        norm = colors.Normalize(centre - reach, centre + reach)
    colour_map = colormaps["RdBu" if is_centred else "viridis"].with_extremes(bad="#bbbbbb")
    return {"norm": norm, "cmap": colour_map}


def _draw_grid(canvas: Canvas, ax: "Axes", grid: pd.DataFrame, colours: Keywords) -> "QuadMesh":
    values, norm = grid.to_numpy(np.float64), colours["norm"]
    shades = np.clip(values, norm.vmin, norm.vmax)
    mesh = ax.pcolormesh(shades, edgecolors="face", linewidth=0.1, **colours)
    room = 0.85 * inches_of(ax)[0]
    for axis, keys in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
        texts = [escape_text(canvas.view.words.value(str(keys.name), key)) for key in keys]
        fitting = room / (DIGIT * (1 + max(map(len, texts)))) if axis is ax.xaxis else MOST_WRITTEN
        step = int(np.ceil(len(texts) / fitting)) if keys.dtype.kind in "iuf" else 1
        axis.set_ticks(np.arange(len(texts))[::step] + 0.5, texts[::step])
        if axis is ax.xaxis and len(texts[::step]) > fitting + 1:
            axis.set_tick_params(labelrotation=90)
    longest = max(len(format_short(value)) for value in values.flat)
    if len(values) <= MOST_WRITTEN and values.shape[1] * (0.02 + 0.045 * longest) <= room:
        for (line, column), value in np.ndenumerate(values):
            is_dark = sum(colours["cmap"](norm(shades[line, column]))[:3]) < 1.4
            look: Keywords = {"color": "white" if is_dark else "black", "fontsize": SMALL - 1.5}
            look |= {"ha": "center", "va": "center", "in_layout": False}
            ax.text(column + 0.5, line + 0.5, format_short(value), **look)
    return mesh
