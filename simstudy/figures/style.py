"""The journal style, and the look of each series."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

WIDTHS = {"single": 3.4, "double": 7.0}
DPI = 200
FONT_SIZE = 9
SMALL = 8
SPACING = 1.1
GUIDE = "#444444"

# Okabe and Ito's colours, then Tol's, ordered so that neighbours also differ in lightness.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#882255", "#56B4E9"),
    *("#D55E00", "#332288", "#CC79A7", "#777777", "#999933"),
)
# Triangles are kept for values beyond the axis.
MARKERS = ("o", "s", "D", "X", "P", "*", "p", "d", "h", (4, 1, 0), (6, 1, 0))
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)), (0, (7, 2)), (0, (2.5, 2.5)))

JOURNAL = {
    # Both come with matplotlib. The first matches Times, and is embedded in a third of the time.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.titlepad": 5,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": SMALL,
    "pdf.fonttype": 42,
    "svg.hashsalt": "simstudy",
}


Keywords = dict[str, Any]


class Look(NamedTuple):
    colour: str
    marker: Any
    dashes: Any

    @classmethod
    def at(cls, place: int) -> "Look":
        cycles: list[Any] = [COLOURS, MARKERS, DASHES]
        return cls(*(cycle[place % len(cycle)] for cycle in cycles))

    def line(self, **changes: object) -> Keywords:
        """The keywords of `Axes.plot`."""
        size = {"*": 6, "X": 5, "P": 5, "D": 3.4, "s": 3.6, "o": 4}.get(self.marker, 4.8)
        return {
            "color": self.colour,
            "linestyle": self.dashes,
            "linewidth": 1.1,
            "marker": self.marker,
            "markersize": size,
            "markeredgewidth": 0,
        } | changes


def journal_style() -> AbstractContextManager[None]:
    """Whatever the user's matplotlibrc says, and undone on leaving."""
    import matplotlib.style

    return matplotlib.style.context(["default", JOURNAL])
