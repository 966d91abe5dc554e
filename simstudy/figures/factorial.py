"""Plots that show every cell of a factorial design at once."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures.canvas import (
    CHARACTER,
    Canvas,
    Panels,
    count_characters,
    escape_text,
    open_canvas,
    wrap_text,
)
from simstudy.figures.estimates import add_failures, estimates_of, keep_measure, separate_units
from simstudy.figures.marks import (
    Turn,
    draw_dots,
    mark_beyond,
    mark_failures,
    scale_panels,
    segments,
)
from simstudy.figures.options import Names, listed
from simstudy.figures.scales import Scale, inches_of
from simstudy.figures.style import GUIDE, SMALL, Keywords
from simstudy.figures.view import View, number_groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# In inches: the room of one key's trace under a nested loop, and that of one lollipop.
TRACE, STICK = 0.32, 0.125
MOST_STICKS = 64
USUAL_MEASURES = (
    "bias",
    "empirical_se",
    "coverage",
    "rejection_rate",
    "fdr",
    "length_median",
    "power",
)


def nested_loop(
    results: Analysis,
    ax: Panels = None,
    *,
    measure: str = "coverage",
    loops: Names | None = None,
    **layout: object,
) -> "Figure":
    """Draw a measure over all cells, in the order of nested loops over the swept keys.

    Each method is a step line in its 95% Monte Carlo band. The steps under the plot show the value
    that each key has in each cell. Every named parameter has a panel.

    Parameters
    ----------
    measure : str
        A column of ``results.summary``.
    loops : list of str, optional
        The keys, from the outermost loop inwards. By default they are in the order of the sweep.
        Other keys become panels.

    References
    ----------
    Ruecker and Schwarzer (2014), Presenting simulation results in a nested loop plot,
    BMC Medical Research Methodology 14, 129.

    Examples
    --------
    >>> grid = {"n": [10, 20, 40], "alpha": [0.05, 0.1]}
    >>> methods = ["empirical_bound", "rank_bound"]
    >>> results = simstudy.run("positive_scores", methods, grid=grid, replications=200)
    >>> figure = simstudy.plot.nested_loop(results)
    """
    view = View.of(results, layout, [measure])
    keep_measure(view, measure)
    taken = ["parameter", view.layout.colour, *(view.layout.panels or [])]
    keys = [key for key in view.varying() if key not in taken]
    keys = list(dict.fromkeys(map(view.keys.column, listed(loops)))) if loops else keys
    if not keys:
        raise StudyError("a nested loop plot needs a swept key")
    view.arrange(along=keys)
    separate_units(view, measure)
    data = add_failures(view, estimates_of(view, measure))
    data = data.assign(**view.rows[keys], place=number_groups(view.rows, keys))
    cells = data.drop_duplicates("place").set_index("place").sort_index()[keys]
    view.layout = view.layout.model_copy(update={"width": view.layout.width or "double"})
    with open_canvas(view, ax, height=1.5, narrowest=np.inf, below=TRACE * len(keys)) as canvas:
        for panel, part, scale in scale_panels(canvas, data, False):
            _draw_steps(canvas, panel, part, scale, cells)
        _draw_traces(canvas, cells)
        canvas.name_series(marker="")
        label = view.words.heading(measure)
        bands = " Bands are 95% Monte Carlo intervals." if "low" in data else ""
        caption = (
            f"{label} in each of {len(cells)} cells, whose settings the steps below show.{bands}"
        )
        return canvas.finish(data, caption, "", label)


def _draw_steps(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, cells: pd.DataFrame
) -> None:
    edges = np.repeat(np.arange(len(cells) + 1), 2)[1:-1]
    series = [(look, part) for _, look, part in canvas.series(data) if len(part)]
    for turn, (look, part) in enumerate(series):
        middles = part["place"].to_numpy() + 0.5
        steps = part.set_index("place").reindex(cells.index.repeat(2))
        if "low" in steps:
            ends = scale.clamp(steps["low"]), scale.clamp(steps["high"])
            ax.fill_between(
                edges, *ends, color=look.colour, alpha=min(0.16, 0.5 / len(series)), linewidth=0
            )
        ax.plot(edges, scale.clamp(steps["value"]), **look.line(marker=""))
        mark_beyond(canvas, ax, middles, part[["value"]], scale, {"color": look.colour, "head": 3})
        mark_failures(canvas, ax, middles, part, look, Turn(turn, len(series)))
    if "reference" in data:
        levels = data.groupby("place")["reference"].first().reindex(cells.index.repeat(2))
        ax.plot(edges, levels, **canvas.guide("Nominal"))
    starts = np.flatnonzero(np.diff(number_groups(cells, [cells.columns[0]]))) + 1
    if len(starts) < min(len(cells) - 1, 24):
        ax.plot(
            *segments(starts, *np.outer([scale.low, scale.high], starts > 0)),
            color="#dddddd",
            linewidth=0.5,
            zorder=0.5,
        )
    ax.set(xlim=(0, len(cells)), xticks=[])
    scale.apply(ax, "y")


def _draw_traces(canvas: Canvas, cells: pd.DataFrame) -> None:
    """Under the last panel, in inches from its lower edge, so that the layout makes room."""
    from matplotlib.transforms import ScaledTranslation, blended_transform_factory

    ax, inches, words = canvas.axes[-1], canvas.figure.dpi_scale_trans, canvas.view.words
    corner = ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    below = blended_transform_factory(ax.transData, inches + corner)
    edges = np.repeat(np.arange(len(cells) + 1), 2)[1:-1]
    for at, key in enumerate(cells):
        levels = number_groups(cells, [key])
        values = [
            words.value(key, value) for value in cells[key].groupby(levels).first(skipna=False)
        ]
        text = f"{words.heading(key)}: {', '.join(values)}"
        if count_characters(text) * SMALL * CHARACTER > 0.9 * inches_of(ax)[0]:
            text = f"{words.heading(key)}: {len(values)} values from {values[0]} to {values[-1]}"
        base = -TRACE * (at + 1)
        heights = base + 0.3 * TRACE * np.repeat(levels, 2) / max(levels.max(), 1)
        ax.plot(
            edges, heights, transform=below, color=GUIDE, linewidth=0.7, clip_on=False, scaley=False
        )
        ax.text(0, base + 0.4 * TRACE, escape_text(text), transform=below, fontsize=SMALL)


def lollipop(
    results: Analysis, ax: Panels = None, *, measures: Names | None = None, **layout: object
) -> "Figure":
    """Draw several measures side by side, with a line for each cell, parameter and method.

    Each stick runs from the measure's nominal level, or else from zero, to its value. The thick
    part is the 95% Monte Carlo interval. At most 64 lines are drawn; `where` chooses among more.

    Parameters
    ----------
    measures : list of str, optional
        Columns of ``results.summary``, each of which gets a panel. By default three that suit the
        answers, such as bias, empirical standard error and coverage.

    References
    ----------
    Morris, White and Crowther (2019), Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.lollipop(results)
    """
    names = list(dict.fromkeys(listed(measures)))
    view = View.of(results, layout, names)
    if view.layout.x or view.layout.panels:
        raise StudyError("a lollipop plot has a panel for each measure, so it takes no x or panels")
    present = view.rows.loc[:, "alpha":].select_dtypes("number")
    names = (
        names
        or [name for name in USUAL_MEASURES if name in present and present[name].notna().any()][:3]
    )
    require_known("measure", *names, among=present)
    view.keep(view.rows[names].notna().any(axis=1), " or ".join(names) or "measures")
    # The cells that would be panels elsewhere are groups of lines here.
    most = max(MOST_STICKS // len(view.looks()), 1)
    view.layout = view.layout.model_copy(update={"max_panels": most, "share_y": True})
    view.arrange(unit="groups of lines")
    groups = [", ".join(parts) for parts in view.titles()]
    frames = [add_failures(view, estimates_of(view, name)).assign(measure=name) for name in names]
    data = pd.concat(
        [frame.assign(group=frame["panel"], panel=at) for at, frame in enumerate(frames)]
    )
    count = len(view.looks())
    lines = len(groups) * (count + 0.6) * STICK / 0.25 if len(groups) > 1 else count
    if not view.panels:
        view.x = view.layout.colour
    with open_canvas(
        view, ax, lines=lines, narrowest=1.3, titles=map(view.words.heading, names)
    ) as canvas:
        for panel, part in canvas.panels(data):
            _draw_sticks(canvas, panel, part, groups)
        canvas.name_series(linestyle="")
        caption = f"{', '.join(map(view.words.name, names))}, with 95% Monte Carlo intervals."
        return canvas.finish(data.drop(columns="group"), caption[0].upper() + caption[1:], "", "")


def _draw_sticks(canvas: Canvas, ax: "Axes", data: pd.DataFrame, groups: list[str]) -> None:
    view, data = canvas.view, data.dropna(axis=1, how="all")
    data = data if "value" in data else data.assign(value=np.nan)
    origins = data["reference"] if "reference" in data else pd.Series(0.0, data.index)
    others = data.filter(["low", "high"]).assign(origin=origins)
    scale = Scale.fit(data["value"], others, False, view.layout.limits)
    series = canvas.series(data)
    step = len(series) + 0.6
    for turn, (_, look, part) in enumerate(series):
        at = step * part["group"].to_numpy() + turn
        sticks = segments(at, scale.clamp(origins[part.index]), scale.clamp(part["value"]))
        ax.plot(*sticks[::-1], color=look.colour, linewidth=0.5)
        draw_dots(canvas, ax, at, part, scale, look.line(linestyle=""), sideways=True, bar=1.6)
    plain: Keywords = {"color": GUIDE, "linewidth": 0.4}
    for origin in origins.unique():
        ax.axvline(origin, **canvas.guide("Nominal") if "reference" in data else plain)
    for group in range(1, len(groups)):
        ax.axhline(step * group - 0.8, color="#e4e4e4", linewidth=0.5, zorder=0.5)
    if view.panels:
        places, texts = step * np.arange(len(groups)) + (len(series) - 1) / 2, groups
    else:
        places, texts = np.arange(len(series)), [view.series_name(value) for value, *_ in series]
    ax.set_yticks(places, [wrap_text(text, 2.6) for text in texts], linespacing=1)
    ax.set_ylim(step * len(groups) - 0.8, -0.8)
    ax.tick_params(axis="y", length=0)
    scale.apply(ax, "x", room=0.6)
