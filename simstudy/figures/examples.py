"""The first replication: each method's band over the data."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.canvas import Canvas, Panels, open_canvas
from simstudy.figures.marks import mark_beyond, segments
from simstudy.figures.scales import Scale
from simstudy.figures.style import GUIDE, Look
from simstudy.figures.view import MOST_DETAILED_PANELS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_POINTS, MOST_CURVES, MOST_BARS, MOST_MARKS = 1000, 30, 60, 20
Example = dict[str, NDArray[Any]]


def example(
    results: Analysis,
    ax: Panels = None,
    *,
    feature: Annotated[int, Field(ge=1)] | None = None,
    **layout: object,
) -> "Figure":
    """Draw the first replication's sets or band, over the outcomes that they are meant to hold.

    Sets are drawn along the only feature or along time, or else in order of outcome.

    Parameters
    ----------
    feature : int, optional
        Which of several features to put on the horizontal axis, counted from 1.

    Examples
    --------
    >>> results = simstudy.run("heteroscedastic", ["split", "locally_weighted"], replications=30)
    >>> figure = simstudy.plot.example(results)
    """
    view = View.of(results, layout)
    drawable = [name for name, row in first_rows(view).items() if has_example(results.example(row))]
    view.keep(view.rows["method"].isin(drawable), "stored prediction sets or bands")
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    labels: list[str] = []

    def table(row: int) -> pd.DataFrame:
        arrays = results.example(row)
        if not has_example(arrays):
            return pd.DataFrame()
        label, frame = _band(arrays) if arrays["picture"] == "band" else _sets(arrays, feature)
        labels.append(label)
        return frame

    data = view.gather(table)
    with open_canvas(view, ax) as canvas:
        for panel, part in canvas.panels(data):
            scale = _scale(data if view.layout.share_y is not False else part, view)
            for _, look, own in canvas.series(part):
                if len(own):
                    (_draw_band if "curve" in own else _draw_sets)(canvas, panel, own, scale, look)
            scale.apply(panel, "y")
            if len(part):
                Scale.of_key(part["x"], bool(view.layout.log_x)).apply(panel, "x")
        count = data["curve" if "curve" in data else "point"].nunique()
        caption = f"The first replication: each method's sets, and {count} of the test outcomes."
        return canvas.finish(data, caption, labels[0], "Outcome")


def first_rows(view: View) -> dict[str, int]:
    return {method: row for row, method in view.rows["method"].drop_duplicates().items()}


def has_example(arrays: Example) -> bool:
    """Whether these are limits for several outcomes, and small enough to have been stored."""
    limits = [arrays.get(f"answer.{end}", ()) for end in ("lower", "upper")]
    return bool(arrays.get("picture")) and all(
        np.size(part) > 1 for part in [*limits, _outcomes(arrays)]
    )


def _outcomes(arrays: Example) -> NDArray[Any]:
    return arrays.get("truth.y", arrays.get("truth", np.empty(0)))


def _sets(arrays: Example, feature: int | None) -> tuple[str, pd.DataFrame]:
    """One line for each piece of each set."""
    y, features = _outcomes(arrays), arrays.get("data.X_test", np.empty((0, 0)))
    width = features.shape[1] if features.ndim == 2 and len(features) == len(y) else 0
    if feature and feature > width:
        raise StudyError(f"feature={feature}, but {width} features are stored")
    points = np.arange(min(len(y), MOST_POINTS))
    is_band = True
    if feature or width == 1:
        label, x = f"Feature {feature}" if width > 1 else "x", features[:, (feature or 1) - 1]
        is_band = width == 1
    elif arrays["picture"] == "steps":
        label, x = "Step", np.arange(1, len(y) + 1)
        points, is_band = np.linspace(0, len(y) - 1, MOST_BARS).astype(np.intp), False
    else:
        points, is_band = points[:MOST_BARS], False
        label, x = "Rank of the outcome", y[points].argsort().argsort() + 1
    lower, upper = arrays["answer.lower"], arrays["answer.upper"]
    cut, start, end = (
        arrays.get(f"answer.gaps.{name}", np.empty(0)) for name in ("point", "start", "end")
    )
    owner = np.concatenate([np.arange(len(y)), cut]).astype(np.intp)
    lower, upper = np.concatenate([lower, end]), np.concatenate([upper, start])
    lower, upper = (ends[np.lexsort((ends, owner))] for ends in (lower, upper))
    owner.sort()
    frame = pd.DataFrame({"point": owner, "outcome": y[owner], "lower": lower, "upper": upper})
    frame = frame[frame["point"].isin(points)]
    inside = frame["outcome"].between(frame["lower"], frame["upper"])
    covered = inside.groupby(frame["point"]).transform("any")
    frame = frame.assign(x=x[frame["point"]], covered=covered, joined=is_band and not len(cut))
    return label, frame.sort_values("x", kind="stable")


def _band(arrays: Example) -> tuple[str, pd.DataFrame]:
    """One line for each point of each curve. A band for each curve leaves room for only one."""
    lower, upper = (np.atleast_2d(arrays[f"answer.{end}"]) for end in ("lower", "upper"))
    curves = np.atleast_2d(_outcomes(arrays))[: MOST_CURVES if len(lower) == 1 else 1]
    count, size = curves.shape
    grid = arrays.get("answer.grid", np.arange(size))
    covered = ((lower[0] <= curves) & (curves <= upper[0])).all(axis=1)
    along = {"x": grid, "lower": lower[0], "upper": upper[0]}
    columns = {"curve": np.arange(count).repeat(size), "outcome": curves.ravel()}
    columns |= {name: np.tile(values, count) for name, values in along.items()}
    return "t", pd.DataFrame(columns | {"covered": covered.repeat(size)})


def _scale(data: pd.DataFrame, view: View) -> Scale:
    """The bulk of the outcomes and of the limits; rare outliers are marked at the edge."""
    outcomes, log = data["outcome"], view.layout.log_y
    if log is None:
        is_skewed = outcomes.min() > 0 and outcomes.quantile(0.99) > 10 * outcomes.median()
        log = bool(is_skewed) and view.layout.limits is None
    values = data[["outcome", "lower", "upper"]].to_numpy(np.float64).ravel()
    values = values[np.isfinite(values) & (values > (0 if log else -np.inf))]
    if len(values):
        places = np.log(values) if log else values
        low, high = np.quantile(places, [0.03, 0.97])
        values = values[np.abs(places - (low + high) / 2) <= high - low]
    return Scale.fit(values, log=log, limits=view.layout.limits)


def _draw_sets(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, look: Look) -> None:
    x, filled = data["x"].to_numpy(), data["lower"] <= data["upper"]
    lower, upper = (scale.clamp(data[end].where(filled)) for end in ("lower", "upper"))
    if data["joined"].all():
        _fill(canvas, ax, data.assign(lower=data["lower"].where(filled)), scale, look)
    else:
        ax.plot(*segments(x, lower, upper), color=look.colour, linewidth=1.3, alpha=0.55)
        _mark_limits(canvas, ax, data, scale, look)
    size = 1.6 if len(data) > 200 else 2.4
    for text, covered, style in (
        ("Covered", True, {"marker": "o", "markersize": size, "markeredgewidth": 0}),
        ("Missed", False, {"marker": "x", "markersize": 2.8, "markeredgewidth": 0.6}),
    ):
        points = data[data["covered"] == covered]
        colour = "#777777" if covered else "black"
        dots = canvas.guide(text, linestyle="", color=colour, zorder=2.2, **style)
        ax.plot(points["x"], points["outcome"], **dots)
    mark_beyond(canvas, ax, x, data[["outcome"]], scale, {"color": GUIDE, "head": 3})


def _draw_band(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, look: Look) -> None:
    _fill(canvas, ax, data[data["curve"] == 0], scale, look)
    for _, curve in data.groupby("curve"):
        if curve["covered"].iloc[0]:
            line = canvas.guide("Inside the band", color="#888888", linestyle="-", linewidth=0.4)
        else:
            line = canvas.guide("Leaves the band", color="black", linestyle="-", zorder=2.2)
        ax.plot(curve["x"], curve["outcome"], **line)
    mark_beyond(canvas, ax, data["x"], data[["outcome"]], scale, {"color": GUIDE, "head": 3})


def _fill(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, look: Look) -> None:
    ends = scale.clamp(data["lower"]), scale.clamp(data["upper"])
    ax.fill_between(data["x"], *ends, color=look.colour, alpha=0.25, linewidth=0)
    for end in ("lower", "upper"):
        shown = data[end].where(np.isfinite(data[end]) & data["lower"].notna())
        ax.plot(data["x"], shown, color=look.colour, linewidth=0.9, zorder=2.4)
    _mark_limits(canvas, ax, data, scale, look)


def _mark_limits(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, look: Look) -> None:
    """Where limits beyond the axis are dense, one in each stretch of x stands for the rest."""
    data = data[data["lower"] <= data["upper"]]
    for end in ("lower", "upper") if len(data) else ():
        beyond = ~data[end].between(scale.low, scale.high)
        marked = data.assign(stretch=pd.cut(data["x"], MOST_MARKS, labels=False))[beyond]
        marked = marked.drop_duplicates("stretch") if len(data) > MOST_BARS else marked
        small = {"color": look.colour, "head": 3}
        mark_beyond(canvas, ax, marked["x"], marked[[end]], scale, small)
