"""Plots of single replications and single intervals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import betainc, betaln, gammaln

from simstudy.analysis.study import Analysis
from simstudy.errors import require_known
from simstudy.figures.canvas import Canvas, Panels, open_canvas
from simstudy.figures.estimates import nominal
from simstudy.figures.marks import mark_beyond, segments
from simstudy.figures.scales import Scale
from simstudy.figures.style import GUIDE, SMALL, Keywords, Look
from simstudy.figures.view import MOST_DETAILED_PANELS, View
from simstudy.numerics.arrays import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ZIP_LINES, ZIP_REPLICATIONS = 100, 10_000
MOST_BINS = 40


def zip_plot(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Intervals less their truths, from the best centred up to the worst (Morris et al. 2019).

    Those that miss come last, so the height at which they begin is the coverage.
    """
    view = View.of(results, layout)
    view.keep(view.rows.reindex(columns=["fcr"])["fcr"].notna(), "intervals for parameters")
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications(ZIP_REPLICATIONS)
    data = view.gather(lambda row: _rank_intervals(source.intervals(row)))
    data["reference"] = 100 * (1 - view.rows["alpha"].loc[data.index].to_numpy())
    ends = data[["lower", "upper"]].abs().to_numpy()
    reach = 1.5 * np.quantile(np.append(ends[np.isfinite(ends)], 0), 0.9) or 1
    scale = Scale(*view.layout.limits or (-reach, reach))
    with open_canvas(view, ax, height=2.3) as canvas:
        for panel, part in canvas.panels(data):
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


def distribution(
    results: Analysis, ax: Panels = None, *, measure: str = "coverage", **layout: object
) -> "Figure":
    """A histogram of one measure over replications.

    Where a method's guarantee states the Beta law of its coverage, that law is drawn too, or the
    Beta-binomial one if coverage is counted on test points.
    """
    view = View.of(results, layout)
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications()
    names: set[str] = set()
    samples = {}
    for row in view.rows.index:
        table = source.replications(row).select_dtypes("number")
        names.update(table.columns)
        if measure in table:
            samples[row] = table.filter([measure, "count", "covered"]).dropna(subset=measure)
    require_known("measure", measure, among=names)
    pooled = np.concatenate([sample[measure] for sample in samples.values()])
    scale = Scale.fit(pooled, log=False, limits=view.layout.limits)
    stated = {row: results.guarantee(row) for row in samples if measure == "coverage"}
    laws = {row: guarantee.beta for row, guarantee in stated.items() if guarantee}
    data = view.gather(lambda row: _histogram(samples.get(row), measure, scale, laws.get(row)))
    level = nominal(measure, view.rows["alpha"].loc[data.index])
    data = data if level is None else data.assign(reference=level)
    with open_canvas(view, ax) as canvas:
        for panel, part in canvas.panels(data):
            for _, look, own in canvas.series(part):
                if len(own):
                    _draw_histogram(canvas, panel, own, look)
            scale.apply(panel, "x")
            tallest = part.filter(["density", "law"]).max().max() if len(part) else 0
            Scale(0, 1.2 * (tallest or 1)).apply(panel, "y")
        caption = f"The distribution of {view.words.name(measure)} over replications."
        return canvas.finish(data, caption, view.words.heading(measure), "Density", own_y=True)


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
    ax.axvline(0, color=GUIDE, linewidth=0.4)
    ax.axhline(data["reference"].iloc[0], **canvas.guide("Nominal") | {"zorder": 3})


def _histogram(
    sample: pd.DataFrame | None, measure: str, scale: Scale, beta: tuple[float, float] | None
) -> pd.DataFrame:
    """Densities are of all the replications; `outside` is the share that the axis leaves out."""
    if sample is None or sample.empty:
        return pd.DataFrame()
    values = sample[measure].to_numpy(np.float64)
    shown = values[(scale.low <= values) & (values <= scale.high)]
    low, high = (shown.min(), shown.max()) if len(shown) else (scale.low, scale.high)
    bins = min(3 * len(values) ** (1 / 3), MOST_BINS)
    width = max((high - low) / bins, (scale.high - scale.low) / (2 * bins))
    # Values on a lattice, as counts are, need the same number of its points in each bin.
    gaps = np.diff(np.unique(shown.round(12)))
    step = (
        gaps.min()
        if len(gaps) and np.allclose(gaps / gaps.min(), (gaps / gaps.min()).round())
        else 0
    )
    width = step * np.ceil(width / step) if step else width
    start = low - (step or width) / 2
    edges = start + width * np.arange(
        (scale.low - start) // width, (scale.high - start) // width + 2
    )
    density = np.histogram(shown, edges)[0] / (len(values) * width)
    table = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "density": density})
    law = _coverage_law(sample, edges, *beta) if beta and sample["count"].nunique() == 1 else None
    table = table if law is None else table.assign(law=np.diff(law[1]) / width, law_name=law[0])
    return table.assign(outside=1 - len(shown) / len(values))


def _coverage_law(
    sample: pd.DataFrame, edges: FloatArray, a: float, b: float
) -> tuple[str, FloatArray]:
    """The name of the law of coverage given the calibration set, and its CDF at `edges`."""
    points = sample["count"].iloc[0]
    is_counted = (sample["covered"] == sample["covered"].round()).all()
    if not is_counted:
        return "Beta law", betainc(a, b, np.clip(edges, 0, 1))
    hits = np.arange(points + 1)
    ways = gammaln(points + 1) - gammaln(hits + 1) - gammaln(points - hits + 1)
    chances = np.exp(ways + betaln(hits + a, points - hits + b) - betaln(a, b))
    below = np.append(0, chances.cumsum())[np.searchsorted(hits / points, edges)]
    return "Beta-binomial law", below


def _draw_histogram(canvas: Canvas, ax: "Axes", data: pd.DataFrame, look: Look) -> None:
    edges = [*data["start"], data["end"].iloc[-1]]
    ax.stairs(data["density"], edges, fill=True, color=look.colour, alpha=0.6, linewidth=0)
    if "law" in data and data["law"].notna().any():
        line = canvas.guide(data["law_name"].iloc[0], color="black", linestyle="-", linewidth=0.9)
        ax.plot((data["start"] + data["end"]) / 2, data["law"], **line)
    if "reference" in data:
        ax.axvline(data["reference"].iloc[0], **canvas.guide("Nominal"))
    if share := data["outside"].iloc[0]:
        text = f"{100 * share:.3g}% off the scale"
        ax.text(0.98, 0.92, text, transform=ax.transAxes, ha="right", fontsize=SMALL)
