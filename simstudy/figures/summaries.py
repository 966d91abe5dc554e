"""Plots of the summary's measures."""

from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.canvas import Panels
from simstudy.figures.estimates import Quantity, draw_estimates, estimates_of, keep_measure
from simstudy.figures.style import Keywords
from simstudy.figures.view import View, is_numeric
from simstudy.figures.words import format_short

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
