"""The plots, as `simstudy.plot`. Each takes results, optional axes and layout options."""

from simstudy.figures.curves import curve, pivot_difference, pivots
from simstudy.figures.estimates import coverage, measure
from simstudy.figures.examples import example
from simstudy.figures.lengths import length, length_over_naive, relative_length
from simstudy.figures.maps import heatmap, tradeoff
from simstudy.figures.replications import distribution, zip_plot
from simstudy.figures.saving import numbers, save

__all__ = [
    "coverage",
    "curve",
    "distribution",
    "example",
    "heatmap",
    "length",
    "length_over_naive",
    "measure",
    "numbers",
    "pivot_difference",
    "pivots",
    "relative_length",
    "save",
    "tradeoff",
    "zip_plot",
]
