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
from simstudy.figures.words import format_percent, format_short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Z = NormalDist().inv_cdf(0.975)
ERROR_RATES = ("fdr", "fcr", "fwer", "false_positive_rate", "rejection_rate")
UNBIASED = ("bias", "relative_bias", "model_se_error_pct")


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
    """Draw coverage with its 95% Monte Carlo interval, against the nominal level.

    Parameters
    ----------
    bounds : bool
        Whether to draw the bounds of each exact guarantee too.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", grid={"n": [50, 100, 200]}, replications=100)
    >>> figure = simstudy.plot.coverage(results, width="single")
    """
    return measure(results, ax, measure="coverage", bounds=bounds, **cast(Keywords, layout))


def power(
    results: Analysis, ax: Panels = None, *, adjusted: bool = False, **layout: object
) -> "Figure":
    """Draw power curves, which pass through the size where the null hypothesis holds.

    For tests this is the rejection rate. For intervals it is how often they exclude zero.

    Parameters
    ----------
    adjusted : bool
        Whether to draw each test's power at the critical value that makes its size exact.

    Examples
    --------
    >>> def normal(rng, mean=0.0):
    ...     return simstudy.Draw(data=rng.normal(mean, size=10), truth=mean)
    >>> def z(data):
    ...     return simstudy.Estimates(data.mean(), se=len(data) ** -0.5)
    >>> results = simstudy.run(normal, [z], grid={"mean": [0, 0.5, 1, 1.5]}, replications=200)
    >>> figure = simstudy.plot.power(results)
    """
    view = View.of(results, layout)
    is_test = "null_share" in view.rows and view.rows["null_share"].notna().any()
    if adjusted and not is_test:
        raise StudyError("adjusted power needs one test in each replication, as PValues(p, null=0)")
    name = "size_adjusted_power" if adjusted else "rejection_rate" if is_test else "power"
    name = view.results.column(name) if is_test else name
    if adjusted and name not in view.rows:
        raise StudyError("adjusted power needs, for each cell, one cell in which the null holds")
    view.keep(view.rows.reindex(columns=[name])[name].notna(), view.words.name(name))
    if is_test and view.layout.x is None:
        # The effect is the key that decides whether the hypothesis holds.
        is_null = view.rows["null_share"].dropna() == 1
        free = [
            key
            for key in view.numeric()
            if key not in (view.layout.colour, *(view.layout.panels or []))
        ]
        effects = [key for key in free if (is_null.groupby(view.rows[key]).nunique() == 1).all()]
        view.x = effects[0] if effects and is_null.nunique() > 1 else None
    if view.x is None:
        view.choose_x()
    view.arrange()
    data = estimates_of(view, name).assign(reference=view.rows["alpha"])
    caption = f"{view.words.heading(name)}, with 95% Monte Carlo intervals."
    if adjusted:
        data["value"] = data["value"].mask(view.rows["null_share"] == 1, data["reference"])
        caption += " Under the null hypothesis it is the level, by construction."
    data["remark"] = data["value"].map(format_short)
    view.layout = view.layout.model_copy(update={"limits": view.layout.limits or (-0.03, 1.03)})
    return draw_estimates(view, ax, data, Quantity(view.words.heading(name), caption, "Level"))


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
    """Draw any measure, with its 95% Monte Carlo interval and its nominal level if it has them.

    Parameters
    ----------
    measure : str
        A column of ``results.summary``, or ``"seconds"``.
    bounds : bool
        Whether to draw the bounds of each exact guarantee on this measure.
    rate : bool
        Whether to make both axes logarithmic, and give each series' fitted slope in the legend.
    reference : float, optional
        Where to draw a line, in place of the nominal level.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", grid={"n": [50, 100, 200]}, replications=100)
    >>> figure = simstudy.plot.measure(results, measure="length_median", rate=True)
    """
    view = View.of(results, ({"log_x": True, "log_y": True} if rate else {}) | layout, [measure])
    keep_measure(view, measure)
    view.choose_x()
    view.arrange()
    separate_units(view, measure)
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
    guide = "Nominal" if reference is None else "Reference"
    log = False if "reference" in data or not (data["value"] > 1).any() else None
    quantity = Quantity(view.words.heading(measure), caption, guide, log)
    return draw_estimates(view, ax, data, quantity)


def estimates_of(view: View, name: str) -> pd.DataFrame:
    """A column of the summary as `value`, with its 95% interval and its nominal level."""
    rows = view.rows
    value = rows[name].astype(np.float64)
    table = view.identify_rows().assign(value=value)
    if f"{name}_low" in rows and f"{name}_high" in rows:
        table = table.assign(low=rows[f"{name}_low"], high=rows[f"{name}_high"])
    elif f"{name}_se" in rows:
        table = table.assign(**interval(value, rows[f"{name}_se"]))
    # Without a test, `size` is a measure of the user's own.
    is_size = name == view.results.column("size") and "null_share" in rows
    level = rows["alpha"] if is_size else nominal(name, rows["alpha"])
    return table if level is None else table.assign(reference=level)


def interval(value: pd.Series, se: pd.Series) -> dict[str, pd.Series]:
    return {"low": value - Z * se, "high": value + Z * se}


def nominal(measure: str, alpha: pd.Series) -> pd.Series | None:
    """The level that a measure is meant to have, if its name tells."""
    if measure == "coverage" or measure.endswith("_coverage"):
        return 1 - alpha
    if measure in UNBIASED:
        return 0 * alpha
    if measure in ("missed_below", "missed_above"):
        return alpha / 2
    return alpha if measure in ERROR_RATES else None


def separate_units(view: View, measure: str) -> None:
    """Parameters have units of their own, so their panels share only the axis of a share."""
    is_share = nominal(measure, view.rows["alpha"]) is not None and measure != "bias"
    if view.layout.share_y is None and "parameter" in view.panels and not is_share:
        view.layout = view.layout.model_copy(update={"share_y": False})


def add_failures(view: View, data: pd.DataFrame) -> pd.DataFrame:
    """With the counts `failed` and `replications` of each row, if any replication failed."""
    counts = view.rows[["failed", "replications"]]
    return data.join(counts) if counts["failed"].any() else data


def keep_measure(view: View, name: str) -> None:
    require_known("measure", name, among=view.rows.loc[:, "alpha":].select_dtypes("number"))
    view.keep(view.rows[name].notna(), view.words.name(name))


def draw_estimates(view: View, ax: Panels, data: pd.DataFrame, quantity: Quantity) -> "Figure":
    """A list of the series if no key is on x. A `remark` is then written beside its bar."""
    assert view.x is not None
    is_list = view.x == view.layout.colour
    data = add_failures(view, data)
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
        layout = view.layout
        view.layout = layout.model_copy(
            update={"x_label": layout.y_label, "y_label": None, "share_y": True}
        )
        return canvas.finish(shown, quantity.caption, quantity.label, "")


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
            remarks = ["no result" if np.isnan(record["value"]) else record.get("remark")]
            if record.get("failed"):
                remarks.append(
                    f"{format_percent(record['failed'] / record['replications'])} failed"
                )
            if remark := ", ".join(filter(None, remarks)):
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
