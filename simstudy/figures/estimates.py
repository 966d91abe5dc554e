"""One number for each row of the summary, laid out over the sweep."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures.canvas import Canvas, Panels, open_canvas
from simstudy.figures.marks import (
    Places,
    draw_list,
    draw_series,
    place_along,
    scale_panels,
    segments,
)
from simstudy.figures.style import SMALL, Keywords
from simstudy.figures.view import View, is_numeric
from simstudy.figures.words import format_short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Z = NormalDist().inv_cdf(0.975)
ERROR_RATES = ("fdr", "fcr", "fwer", "false_positive_rate")


@dataclass(frozen=True)
class Quantity:
    """What is drawn. `reference` names the line at the table's column of that name."""

    label: str
    caption: str
    reference: str = "Nominal"
    log: bool | None = False


def coverage(
    results: Analysis, ax: Panels = None, *, bounds: bool = False, **layout: object
) -> "Figure":
    """Coverage with its 95% Monte Carlo interval; with `bounds`, each method's guarantee too."""
    return measure(results, ax, measure="coverage", bounds=bounds, **cast(Keywords, layout))


def measure(
    results: Analysis,
    ax: Panels = None,
    *,
    measure: str,
    bounds: bool = False,
    rate: bool = False,
    reference: float | None = None,
    **layout: object,
) -> "Figure":
    """Any column of the summary, against its nominal level or `reference`.

    With `rate`, both axes are logarithmic and the legend gives each series' fitted slope.
    """
    view = View.of(results, ({"log_x": True, "log_y": True} if rate else {}) | layout)
    keep_measure(view, measure)
    view.choose_x()
    view.arrange()
    data = estimates_of(view, measure)
    caption = view.words.heading(measure) + (
        ", with 95% Monte Carlo intervals." if "low" in data else "."
    )
    data["remark"] = data["value"].map(format_short)
    if reference is not None:
        data["reference"] = reference
    if bounds:
        data = data.assign(**_guarantees(view.rows, measure))
    if rate:
        data = _with_rates(view, data)
        caption += " Slopes are fitted by least squares to the logarithms."
    is_share = "reference" in data or not (data["value"] > 1).any()
    guide = "Nominal" if reference is None else "Reference"
    quantity = Quantity(view.words.heading(measure), caption, guide, False if is_share else None)
    return draw_estimates(view, ax, data, quantity)


def estimates_of(view: View, name: str) -> pd.DataFrame:
    """A column of the summary as `value`, with its 95% interval and its nominal level."""
    rows = view.rows
    value = rows[name].astype(np.float64)
    table = view.keys().assign(value=value)
    if f"{name}_low" in rows:
        table = table.assign(low=rows[f"{name}_low"], high=rows[f"{name}_high"])
    elif f"{name}_se" in rows:
        table = table.assign(**interval(value, rows[f"{name}_se"]))
    level = nominal(name, rows["alpha"])
    return table if level is None else table.assign(reference=level)


def interval(value: pd.Series, se: pd.Series) -> dict[str, pd.Series]:
    return {"low": value - Z * se, "high": value + Z * se}


def nominal(measure: str, alpha: pd.Series) -> pd.Series | None:
    """The level that a measure is meant to have, if its name tells."""
    if measure == "coverage" or measure.endswith("_coverage"):
        return 1 - alpha
    if measure == "bias":
        return 0 * alpha
    return alpha if measure in ERROR_RATES else None


def keep_measure(view: View, name: str) -> None:
    require_known("measure", name, among=view.rows.loc[:, "alpha":].select_dtypes("number"))
    view.keep(view.rows[name].notna(), view.words.name(name))


def draw_estimates(view: View, ax: Panels, data: pd.DataFrame, quantity: Quantity) -> "Figure":
    """A list of the series if no key is on x. A `remark` is then written beside its bar."""
    assert view.x is not None
    is_list = view.x == view.layout.colour
    with open_canvas(view, ax, lines=len(view.looks()) if is_list else 0) as canvas:
        for panel, part, scale in scale_panels(canvas, data, quantity.log):
            if is_list:
                draw_list(canvas, panel, part, scale)
                _guide_list(canvas, panel, part, quantity)
            else:
                places = place_along(canvas, panel, data[view.x])
                draw_series(canvas, panel, part, view.x, places, scale)
                guide_along(canvas, panel, part, view.x, places, quantity)
        shown = data.drop(columns="remark", errors="ignore")
        if not is_list:
            return canvas.finish(
                shown, quantity.caption, view.words.heading(view.x), quantity.label
            )
        # The options speak of the values as y, whichever way they are drawn.
        layout, label = view.layout, view.layout.y_label or quantity.label
        view.layout = layout.model_copy(update={"x_label": None, "y_label": None, "share_y": True})
        return canvas.finish(shown, quantity.caption, label, "")


def guide_along(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, x: str, places: Places, what: Quantity
) -> None:
    data = data.sort_values(x) if is_numeric(data[x]) else data
    if "reference" in data and data["reference"].nunique() == 1:
        ax.axhline(data["reference"].iloc[0], **canvas.guide(what.reference))
    elif "reference" in data:
        for _, _, part in canvas.series(data):
            ax.plot(part[x].map(places), part["reference"], **canvas.guide(what.reference))
    for _, look, part in canvas.series(data) if "guarantee_low" in data else ():
        for _, bound in part[["guarantee_low", "guarantee_high"]].items():
            if bound.notna().any():
                line = canvas.guide("Guarantee", linestyle=(0, (1, 1.5)), linewidth=0.9)
                line = line | {"color": look.colour}
                ax.plot(part[x].map(places), bound, **line)


def _guide_list(canvas: Canvas, ax: "Axes", data: pd.DataFrame, quantity: Quantity) -> None:
    if "reference" in data:
        for level in data["reference"].dropna().unique():
            ax.axvline(level, **canvas.guide(quantity.reference))
    for place, (_, _, part) in enumerate(canvas.series(data)):
        bounds = part.filter(["guarantee_low", "guarantee_high"]).to_numpy().ravel()
        if np.isfinite(bounds).any():
            line = canvas.guide("Guarantee", linestyle="-", linewidth=1.2, color="#999999")
            ends = (np.full(len(bounds), place + shift) for shift in (-0.3, 0.3))
            ax.plot(*segments(bounds, *ends), **line)
        for record in part.to_dict("records"):
            if remark := "no result" if np.isnan(record["value"]) else record.get("remark"):
                beside: Keywords = {
                    "xycoords": ax.get_yaxis_transform(),
                    "textcoords": "offset points",
                }
                ax.annotate(remark, (1, place), (4, 0), va="center", fontsize=SMALL, **beside)


def _guarantees(rows: pd.DataFrame, measure: str) -> dict[str, pd.Series]:
    """The bounds that say something about this measure."""
    rows = rows.reindex(columns=["guarantee", "guarantee_lower", "guarantee_upper"])
    applies = rows["guarantee"] == f"exact {measure}"
    low, high = rows["guarantee_lower"], rows["guarantee_upper"]
    return {
        "guarantee_low": low.where(applies & (low > 0)),
        "guarantee_high": high.where(applies & (high < 1)),
    }


def _with_rates(view: View, data: pd.DataFrame) -> pd.DataFrame:
    """Each series' slopes, one for each panel, also join its name in the legend."""
    colour = view.layout.colour
    if not is_numeric(data[view.x]) or view.x == colour:
        raise StudyError("a rate needs a numeric swept key on x")
    data = data.assign(slope=np.nan)
    for _, part in data.groupby(["panel", colour], sort=False):
        usable = part[(part["value"] > 0) & np.isfinite(part["value"]) & (part[view.x] > 0)]
        if usable[view.x].nunique() < 2:
            continue
        slope = np.polyfit(np.log(usable[view.x].astype(float)), np.log(usable["value"]), 1)[0]
        data.loc[part.index, "slope"] = slope
    for series, slopes in data.groupby(colour, sort=False)["slope"]:
        texts = [
            f"{slope:.2f}".replace("-", "\N{MINUS SIGN}") for slope in slopes.dropna().unique()
        ]
        if texts:
            view.remarks[series] = f"slope {', '.join(texts)}"
    return data
