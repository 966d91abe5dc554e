"""The figure that a plot makes when it is given no axes."""

from matplotlib.figure import Figure

from simstudy.figures.saving import rendered


class JournalFigure(Figure):
    """Unknown to pyplot, so it is freed like any object, yet shown by a notebook."""

    def _repr_png_(self) -> bytes:
        return rendered(self, ["png"])["png"]
