"""The zip plot, which shows single intervals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.figures.canvas import Canvas, Panels, open_canvas
from simstudy.figures.marks import mark_beyond, segments
from simstudy.figures.scales import Scale
from simstudy.figures.style import GUIDE, Keywords, Look
from simstudy.figures.view import MOST_DETAILED_PANELS, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LIMITS = "#CC3311"
ZIP_LINES, ZIP_REPLICATIONS = 100, 10_000


def zip_plot(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw intervals with the truth at 0, from the best centred up to the worst.

    Those that miss come last, so the height at which they begin is the coverage. Two lines across
    each panel are the 95% Monte Carlo interval of the coverage.

    References
    ----------
    Morris, White and Crowther (2019), Statistics in Medicine 38, 2074-2102. They rank by
    ``|estimate - truth| / se``. Ranking by the truth's distance from the middle in half-lengths
    gives the same order for normal intervals, and also serves asymmetric ones.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.zip_plot(results)
    """
    view = View.of(results, layout)
    view.keep_rows("fcr", "intervals for parameters")
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications(ZIP_REPLICATIONS)
    data = view.gather(lambda row: _rank_intervals(source.intervals(row)))
    limits = view.rows[["coverage_low", "coverage_high"]].assign(reference=1 - view.rows["alpha"])
    data = data.join(100 * limits)
    with open_canvas(view, ax, height=2.3) as canvas:
        for panel, part in canvas.panels(data):
            ends = view.take_alike(data, part)[["lower", "upper"]].abs().to_numpy()
            reach = 1.5 * np.quantile(np.append(ends[np.isfinite(ends)], 0), 0.9) or 1
            scale = Scale(*view.layout.limits or (-reach, reach))
            for _, look, own in canvas.series(part):
                if len(own):
                    _draw_zip(canvas, panel, own, scale, look)
            scale.apply(panel, "x")
            Scale(-1, 101).apply(panel, "y")
        caption = (
            f"Up to {ZIP_LINES} intervals at evenly spaced ranks, less their truths. The ranking "
            "is by the truth's distance from their middle, in half-lengths, so misses come last."
        )
        return canvas.finish(data, caption, "Interval less the truth", "Centile")


@np.errstate(all="ignore")
def _rank_intervals(intervals: pd.DataFrame) -> pd.DataFrame:
    if "lower" not in intervals or intervals.empty:
        return pd.DataFrame()
    lower, upper = (intervals[end] - intervals["truth"] for end in ("lower", "upper"))
    covered = (lower <= 0) & (upper >= 0)
    distance = np.nan_to_num(np.abs((lower + upper) / (upper - lower)), nan=1)
    order = np.lexsort((distance, ~covered))
    lines = min(len(order), ZIP_LINES)
    centiles = (np.arange(lines) + 0.5) / lines
    table = pd.DataFrame({"lower": lower, "upper": upper, "covered": covered})
    return table.iloc[order[(centiles * len(order)).astype(np.intp)]].assign(centile=100 * centiles)


def _draw_zip(canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, look: Look) -> None:
    missed: Keywords = {"color": "black", "linestyle": "-", "linewidth": 0.8}
    held: Keywords = {"color": look.colour, "alpha": 0.6, "linewidth": 0.8}
    for covered, part in data.groupby("covered"):
        line = held if covered else canvas.guide("Misses the truth", **missed)
        part = part[part["lower"] <= part["upper"]]
        bars = segments(part["centile"], scale.clamp(part["lower"]), scale.clamp(part["upper"]))
        ax.plot(*bars[::-1], solid_capstyle="butt", **line)
        small = {"color": line["color"], "head": 2.2}
        mark_beyond(canvas, ax, part["centile"], part[["lower", "upper"]], scale, small, True)
    band = canvas.guide("Coverage, 95% limits", color=LIMITS, linestyle="-", linewidth=0.7)
    for limit in data[["coverage_low", "coverage_high"]].iloc[0]:
        ax.axhline(limit, **band | {"zorder": 2.8})
    ax.axvline(0, color=GUIDE, linewidth=0.4)
    ax.axhline(data["reference"].iloc[0], **canvas.guide("Nominal") | {"zorder": 3})
