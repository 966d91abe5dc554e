"""Plots of one curve for each row of the summary."""

from typing import TYPE_CHECKING

import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import require_known
from simstudy.figures.canvas import Panels, open_canvas
from simstudy.figures.estimates import Quantity, guide_along, interval, nominal
from simstudy.figures.marks import draw_series, place_along, scale_panels
from simstudy.figures.view import MOST_DETAILED_PANELS, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The bands of more series than this hide one another.
MOST_TOGETHER = 5
BAND = "with simultaneous 95% bands that allow for dependence within a replication."


def pivots(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw the distribution function of the pivots, which is the diagonal if they are uniform.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.pivots(results)
    """
    view, data = _pivot_table(results, {"limits": (-0.04, 1.04)} | layout)
    caption = f"The distribution function of the pivots, {BAND}"
    quantity = Quantity("P(pivot \N{LESS-THAN OR EQUAL TO} t)", caption, "Uniform")
    return _draw_curves(view, ax, data.assign(reference=data["t"]), "t", "t", quantity)


def pivot_difference(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw the pivots' distribution function less the diagonal, which shows small departures.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.pivot_difference(results)
    """
    view, data = _pivot_table(results, layout)
    shifted = {name: data[name] - data["t"] for name in ("value", "low", "high")}
    caption = f"The pivots' distribution function less the diagonal, {BAND}"
    label = "P(pivot \N{LESS-THAN OR EQUAL TO} t) \N{MINUS SIGN} t"
    data = data.assign(**shifted, reference=0.0)
    return _draw_curves(view, ax, data, "t", "t", Quantity(label, caption, "Uniform"))


def curve(results: Analysis, ax: Panels = None, *, curve: str, **layout: object) -> "Figure":
    """Draw a stored curve with pointwise 95% Monte Carlo intervals.

    Parameters
    ----------
    curve : str
        One of ``results.curve_names(row)``, such as ``"coverage_by_x"``.

    Examples
    --------
    >>> results = simstudy.run("heteroscedastic", ["split", "locally_weighted"], replications=30)
    >>> figure = simstudy.plot.curve(results, curve="coverage_by_x")
    """
    view = View.of(results, layout)
    names = {row: results.curve_names(row) for row in view.rows.index}
    require_known("curve", curve, among={name for own in names.values() for name in own})
    view.keep((curve in own for own in names.values()), curve)
    view.arrange(most=MOST_DETAILED_PANELS)
    data = view.gather(
        lambda row: results.curve(row, curve) if curve in names[row] else pd.DataFrame()
    )
    data = data.assign(**interval(data["value"], data["se"]))
    measure, _, along = curve.partition("_by_")
    level = nominal(measure, view.rows["alpha"].loc[data.index])
    is_cdf = measure.endswith("_cdf")
    if is_cdf or level is not None:
        data["reference"] = data["x"] if is_cdf else level
    label, along = view.words.heading(measure), along or ("t" if is_cdf else "x")
    caption = f"{label} by {view.words.name(along)}, with pointwise 95% Monte Carlo intervals."
    log = False if "reference" in data else None
    quantity = Quantity(label, caption, "Uniform" if is_cdf else "Nominal", log)
    return _draw_curves(view, ax, data, "x", view.words.heading(along), quantity)


def _pivot_table(results: Analysis, layout: dict[str, object]) -> tuple[View, pd.DataFrame]:
    view = View.of(results, layout)
    view.keep_rows("pivot_distance", "pivots")
    is_crowded = len(view.looks()) > MOST_TOGETHER and not view.varying()
    view.arrange(apart=is_crowded and view.layout.panels is None, most=MOST_DETAILED_PANELS)
    return view, view.gather(results.pivot_ecdf).rename(columns={"ecdf": "value"})


def _draw_curves(
    view: View, ax: Panels, data: pd.DataFrame, x: str, x_label: str, quantity: Quantity
) -> "Figure":
    with open_canvas(view, ax) as canvas:
        for panel, part, scale in scale_panels(canvas, data, quantity.log):
            # Cells may have different ranges, as when the number of steps is swept.
            basis = part[x] if len(part) else data[x]
            places = place_along(canvas, panel, basis, log=False if x == "t" else None)
            draw_series(canvas, panel, part, x, places, scale)
            guide_along(canvas, panel, part, x, places, quantity)
        return canvas.finish(data, quantity.caption, x_label, quantity.label)
