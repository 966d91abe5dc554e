"""Plots of length. They show quantiles, since lengths may be infinite or have no mean."""

from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import ndtri

from simstudy.analysis.measures import LENGTH_QUANTILES
from simstudy.analysis.quantiles import quantiles
from simstudy.analysis.study import Analysis
from simstudy.answers.tallies import interval_lengths
from simstudy.errors import require_known
from simstudy.figures.canvas import Panels
from simstudy.figures.estimates import Quantity, draw_estimates, separate_units
from simstudy.figures.view import View
from simstudy.figures.words import format_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = {"median": "value", "q05": "low", "q25": "inner_low", "q75": "inner_high", "q95": "high"}
SPREAD = "the median, the quartiles (thick) and the 5% and 95% quantiles (thin)."


def length(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw quantiles of length, and the share of intervals that are infinite.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.length(results)
    """
    view = _view_of_lengths(results, layout)
    view.arrange()
    separate_units(view, "length")
    data = view.identify_rows().assign(
        **{new: view.rows[f"length_{q}"] for q, new in COLUMNS.items()}
    )
    data["infinite_share"] = view.rows["infinite_share"]
    data["remark"] = [
        f"{format_percent(s)} infinite" if s > 0 else "" for s in data["infinite_share"]
    ]
    if view.x != view.layout.colour and (most := data["infinite_share"].max()) > 0:
        view.notes.append(f"In the worst cell {format_percent(most)} of intervals are infinite.")
    caption = f"Length: {SPREAD}"
    if "fcr" not in view.rows:
        caption += " Each replication counts once, by the typical length of its sets."
    return draw_estimates(view, ax, data, Quantity(view.words.heading("length"), caption, log=None))


def relative_length(
    results: Analysis, ax: Panels = None, *, reference: str | None = None, **layout: object
) -> "Figure":
    """Draw the median ratio of each method's length to another's on the same data.

    Parameters
    ----------
    reference : str, optional
        The other method, by default the first.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.relative_length(results, reference="naive")
    """
    view = _view_of_lengths(results, layout)
    reference = reference or view.rows["method"].iloc[0]
    require_known("method", reference, among=results.methods)
    view.keep(view.rows["method"] != reference, f"method to compare with '{reference}'")
    view.arrange()
    columns = {
        "length_ratio_median": "value",
        "length_ratio_low": "low",
        "length_ratio_high": "high",
    }
    ratios = results.compare(reference).reindex(columns=list(columns)).rename(columns=columns)
    name = view.words.value("method", reference)
    caption = (
        f"Length relative to {name} on the same data: the median over replications of the ratio "
        "of lengths, with its 95% interval."
    )
    data = view.identify_rows().join(ratios).assign(reference=1.0)
    return draw_estimates(view, ax, data, Quantity("Relative length", caption, name, None))


def length_over_naive(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw quantiles of each length divided by that of the normal interval with the same `se`.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=200)
    >>> figure = simstudy.plot.length_over_naive(results)
    """
    view = _view_of_lengths(results, layout)
    view.keep_rows("bias", "estimates of parameters")
    view.arrange()
    source = view.first_replications()

    def spread(row: int) -> pd.DataFrame:
        found = source.intervals(row).reindex(columns=["lower", "upper", "se"]).dropna()
        found = found[found["se"] > 0]
        naive = -2 * ndtri(results.stored_rows[row].alpha / 2) * found["se"].to_numpy()
        ratios = interval_lengths(found["lower"].to_numpy(), found["upper"].to_numpy()) / naive
        levels = [LENGTH_QUANTILES[name] for name in COLUMNS]
        return pd.DataFrame([quantiles(ratios, levels)], columns=list(COLUMNS.values()))

    caption = (
        "Each interval's length over that of the normal interval around the same estimate, "
        f"which ignores selection: {SPREAD}"
    )
    quantity = Quantity("Length over naive length", caption, "Normal interval", None)
    return draw_estimates(view, ax, view.gather(spread).assign(reference=1.0), quantity)


def _view_of_lengths(results: Analysis, layout: dict[str, object]) -> View:
    view = View.of(results, layout)
    view.keep(view.rows["length_median"].notna(), "lengths")
    view.choose_x()
    return view
