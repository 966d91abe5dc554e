"""Histograms over replications: of a measure, of the estimates and of the pivots."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import betainc, betaln, gammaln, ndtr

from simstudy.analysis.ratio import Ratio
from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures.canvas import Canvas, Panels, open_canvas
from simstudy.figures.estimates import nominal
from simstudy.figures.marks import segments
from simstudy.figures.scales import Scale
from simstudy.figures.style import GUIDE, SMALL, Look
from simstudy.figures.view import MOST_DETAILED_PANELS, View, number_groups
from simstudy.figures.words import format_percent
from simstudy.numerics.arrays import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BINS = 40
# The name of a law that is drawn over a histogram, and its distribution function.
NamedLaw = tuple[str, Callable[[FloatArray], FloatArray]]


def distribution(
    results: Analysis, ax: Panels = None, *, measure: str = "coverage", **layout: object
) -> "Figure":
    """Draw a histogram of one measure over replications.

    Where a method's guarantee states the Beta law of its coverage, that law is drawn too, or the
    Beta-binomial one if coverage is counted on test points.

    Parameters
    ----------
    measure : str
        A column of ``results.replications(row)``.

    Examples
    --------
    >>> results = simstudy.run("heteroscedastic", ["split", "locally_weighted"], replications=30)
    >>> figure = simstudy.plot.distribution(results)
    """
    if measure in getattr(results, "added_measures", ()):
        raise StudyError(
            f"'{measure}' is one number for all replications; draw it with plot.measure"
        )
    view = View.of(results, layout)
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications()
    tables = {
        row: source.replications(row).select_dtypes(["number", "bool"]) for row in view.rows.index
    }
    require_known("measure", measure, among={name for table in tables.values() for name in table})
    samples, laws = {}, {}
    for row, table in tables.items():
        given = table.reindex(columns=list({measure, "count", "covered"})).dropna(subset=measure)
        samples[row], guarantee = given[measure].to_numpy(np.float64), results.guarantee(row)
        if measure == "coverage" and guarantee and guarantee.beta and given["count"].nunique() == 1:
            laws[row] = _find_coverage_law(given, *guarantee.beta)
    data = _bin_samples(view, samples, laws)
    level = nominal(measure, view.rows["alpha"])
    data = data if level is None else data.join(level.rename("reference"))
    caption = f"The distribution of {view.words.name(measure)} over replications."
    return _draw_histograms(view, ax, data, caption, view.words.heading(measure), "Nominal")


def estimate_histogram(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw a histogram of each method's estimates, with a line at the truth.

    The curve is the normal law that the method's standard errors suggest: it is centred at the
    truth, and its standard deviation is `model_se`. Where the truth changes between replications,
    the histogram is of the estimates less their truths.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> made = pd.DataFrame({"estimate": rng.normal(0.3, size=500), "se": 0.8, "truth": 0.0})
    >>> results = simstudy.from_table(made)
    >>> figure = simstudy.plot.estimate_histogram(results)
    """
    view = View.of(results, layout)
    view.keep_rows("bias", "estimates")
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications()
    tables = {
        row: source.intervals(row).reindex(columns=["estimate", "truth"]).dropna()
        for row in view.rows.index
    }
    is_fixed = all(table["truth"].nunique() <= 1 for table in tables.values())
    centres = {row: table["truth"].max() if is_fixed else 0.0 for row, table in tables.items()}
    samples = {
        row: (table["estimate"] - (0 if is_fixed else table["truth"])).to_numpy(np.float64)
        for row, table in tables.items()
    }
    spreads = view.rows.reindex(columns=["model_se"])["model_se"]
    laws = {row: _make_normal_law(centres[row], sd) for row, sd in spreads[spreads > 0].items()}
    data = _bin_samples(view, samples, laws, centres).join(pd.Series(centres, name="reference"))
    label = "Estimate" if is_fixed else "Estimate less the truth"
    caption = f"The distribution of the {label.lower()} over replications."
    return _draw_histograms(view, ax, data, caption, label, "Truth")


def pivot_histogram(
    results: Analysis,
    ax: Panels = None,
    *,
    bins: Annotated[int, Field(ge=2, le=100)] = 20,
    **layout: object,
) -> "Figure":
    """Draw a rank histogram: that of the pivots, which is flat if the method is calibrated.

    A U shape means that intervals are too short, a hump that they are too long, and a slope that
    estimates are biased. For tests the pivots are the p-values under the null hypothesis. Bars are
    pointwise 95% intervals, which allow for dependence within a replication.

    Parameters
    ----------
    bins : int
        The number of bins.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> made = pd.DataFrame({"estimate": rng.normal(0.3, size=500), "se": 0.8, "truth": 0.0})
    >>> results = simstudy.from_table(made)
    >>> figure = simstudy.plot.pivot_histogram(results, bins=10)
    """
    view = View.of(results, layout)
    view.keep_rows("pivot_distance", "pivots")
    view.arrange(apart=True, most=MOST_DETAILED_PANELS)
    source = view.first_replications()
    data = view.gather(lambda row: _bin_pivots(source.pivots(row), bins))
    caption = "The distribution of the pivots, with pointwise 95% Monte Carlo intervals."
    return _draw_histograms(view, ax, data, caption, "Pivot", "Uniform")


def _bin_pivots(pivots: pd.Series, bins: int) -> pd.DataFrame:
    if pivots.empty:
        return pd.DataFrame()
    edges = np.arange(bins + 1) / bins
    owners = pd.factorize(pivots.index)[0]
    places = owners * bins + np.searchsorted(edges[1:-1], pivots.to_numpy())
    counts = np.bincount(places, minlength=(owners.max() + 1) * bins).reshape(-1, bins)
    sizes = counts.sum(axis=1).astype(np.float64)
    shares = [Ratio.of(own, sizes) for own in counts.T.astype(np.float64)]
    found = bins * np.array([(share.value, *share.interval()) for share in shares])
    densities = dict(zip(("density", "low", "high"), found.T, strict=True))
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:], **densities})


def _bin_samples(
    view: View,
    samples: dict[int, FloatArray],
    laws: dict[int, NamedLaw],
    centres: Mapping[int, float] | None = None,
) -> pd.DataFrame:
    """Rows of one parameter share an axis, from `left` to `right`, which holds their `centres`."""
    scales: dict[int, Scale] = {}
    units = [key for key in view.panels if key == "parameter"]
    for _, alike in view.rows.groupby(number_groups(view.rows, units)):
        pooled = np.concatenate([samples[row] for row in alike.index])
        marks = [centres[row] for row in alike.index] if centres else []
        scales |= dict.fromkeys(alike.index, Scale.fit(pooled, marks, False, view.layout.limits))
    return view.gather(lambda row: _bin_values(samples[row], scales[row], laws.get(row)))


def _bin_values(values: FloatArray, scale: Scale, law: NamedLaw | None) -> pd.DataFrame:
    """Densities are of all the replications; `outside` is the share that the axis leaves out."""
    if not len(values):
        return pd.DataFrame()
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
    if law is not None:
        table = table.assign(law=np.diff(law[1](edges)) / width, law_name=law[0])
    return table.assign(outside=1 - len(shown) / len(values), left=scale.low, right=scale.high)


def _make_normal_law(mean: float, sd: float) -> NamedLaw:
    return "Normal, with the model's error", lambda edges: ndtr((edges - mean) / sd)


def _find_coverage_law(sample: pd.DataFrame, a: float, b: float) -> NamedLaw:
    """The law of coverage given the calibration set."""
    points = sample["count"].iloc[0]
    is_counted = (sample["covered"] == sample["covered"].round()).all()
    if not is_counted:
        return "Beta law", lambda edges: betainc(a, b, np.clip(edges, 0, 1))
    hits = np.arange(points + 1)
    ways = gammaln(points + 1) - gammaln(hits + 1) - gammaln(points - hits + 1)
    chances = np.exp(ways + betaln(hits + a, points - hits + b) - betaln(a, b))
    below = np.append(0, chances.cumsum())
    return "Beta-binomial law", lambda edges: below[np.searchsorted(hits / points, edges)]


def _draw_histograms(
    view: View, ax: Panels, data: pd.DataFrame, caption: str, label: str, reference: str
) -> "Figure":
    with open_canvas(view, ax) as canvas:
        for panel, part in canvas.panels(data):
            for _, look, own in canvas.series(part):
                if len(own):
                    _draw_histogram(canvas, panel, own, look, reference)
            ends = part.reindex(columns=["left", "right"]).dropna()
            Scale(*(ends.iloc[0] if len(ends) else (0, 1))).apply(panel, "x")
            tallest = part.filter(["density", "law", "high"]).max().max() if len(part) else 0
            Scale(0, 1.15 * (tallest or 1)).apply(panel, "y")
        shown = data.drop(columns=["left", "right"], errors="ignore")
        return canvas.finish(shown, caption, label, "Density", own_y=True)


def _draw_histogram(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, look: Look, reference: str
) -> None:
    edges = [*data["start"], data["end"].iloc[-1]]
    middles = (data["start"] + data["end"]) / 2
    ax.stairs(data["density"], edges, fill=True, color=look.colour, alpha=0.6, linewidth=0)
    if "law" in data and data["law"].notna().any():
        line = canvas.guide(data["law_name"].iloc[0], color="black", linestyle="-", linewidth=0.9)
        ax.plot(middles, data["law"], **line)
    if "reference" in data:
        ax.axvline(data["reference"].iloc[0], **canvas.guide(reference))
    if "low" in data:
        ax.plot(*segments(middles, data["low"], data["high"]), color=GUIDE, linewidth=0.6)
        ax.axhline(1, **canvas.guide(reference))
    if share := data["outside"].iloc[0] if "outside" in data else 0:
        text = f"{format_percent(share)} off the scale"
        ax.text(0.98, 0.92, text, transform=ax.transAxes, ha="right", fontsize=SMALL)
