"""The plots, as `simstudy.plot`. Each takes results, optional axes and layout options."""

import inspect

from simstudy.figures.curves import curve, pivot_difference, pivots
from simstudy.figures.estimates import coverage, measure, power
from simstudy.figures.examples import example
from simstudy.figures.factorial import lollipop, nested_loop
from simstudy.figures.histograms import distribution, estimate_histogram, pivot_histogram
from simstudy.figures.lengths import length, length_over_naive, relative_length
from simstudy.figures.maps import heatmap, tradeoff
from simstudy.figures.options import add_shared_options, strip_types
from simstudy.figures.profiles import profile
from simstudy.figures.requests import PLOTS
from simstudy.figures.saving import caption, numbers, save
from simstudy.figures.zips import zip_plot

for _plot in PLOTS.values():
    _plot.__doc__ = add_shared_options(_plot.__doc__ or "")
    _plot.__signature__ = strip_types(inspect.signature(_plot))  # type: ignore[attr-defined]

__all__ = [
    "caption",
    "coverage",
    "curve",
    "distribution",
    "estimate_histogram",
    "example",
    "heatmap",
    "length",
    "length_over_naive",
    "lollipop",
    "measure",
    "nested_loop",
    "numbers",
    "pivot_difference",
    "pivot_histogram",
    "pivots",
    "power",
    "profile",
    "relative_length",
    "save",
    "tradeoff",
    "zip_plot",
]
