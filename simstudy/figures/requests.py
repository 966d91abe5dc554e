"""A study's `figures:` list, checked against a fixed table of plots."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures import curves, estimates, examples, factorial, histograms, lengths, maps, zips
from simstudy.figures.options import Layout, read_layout, validate
from simstudy.figures.profiles import profile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FUNCTIONS: tuple[Callable[..., "Figure"], ...] = (
    *(estimates.coverage, estimates.measure, estimates.power, maps.heatmap, maps.tradeoff),
    *(factorial.nested_loop, factorial.lollipop, zips.zip_plot, examples.example),
    *(lengths.length, lengths.length_over_naive, lengths.relative_length),
    *(curves.curve, curves.pivots, curves.pivot_difference),
    *(histograms.distribution, histograms.estimate_histogram, histograms.pivot_histogram),
    profile,
)
PLOTS = {function.__name__: function for function in _FUNCTIONS}


class _Entry(Layout):
    plot: str
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")] | None = None
    caption: str = ""


@dataclass(frozen=True)
class FigureRequest:
    """One figure of a report. `caption` goes before the plot's own."""

    plot: str
    options: dict[str, object]
    name: str | None = None
    caption: str = ""

    def draw(self, results: Analysis) -> "Figure":
        return PLOTS[self.plot](results, **self.options)


def check_figures(entries: Sequence[Mapping[str, object]]) -> None:
    """Raise StudyError for an unknown plot or option, or a bad value, without drawing anything."""
    for number, entry in enumerate(entries, 1):
        try:
            read_request(entry)
        except StudyError as error:
            raise StudyError(f"figure {number} of `figures`: {error}") from None


def read_request(entry: Mapping[str, object]) -> FigureRequest:
    name = entry.get("plot")
    if name is None:
        raise StudyError(f"`plot` is missing; choose from {', '.join(PLOTS)}")
    require_known("plot", name, among=PLOTS)
    checked = validate(_build_model(str(name)), entry)
    options = {
        key: getattr(checked, key) for key in entry if key not in ("plot", "name", "caption")
    }
    read_layout({key: value for key, value in options.items() if key in Layout.model_fields})
    return FigureRequest(checked.plot, options, checked.name, checked.caption)


@cache
def _build_model(name: str) -> type[_Entry]:
    """The layout options, and the plot's own from its signature."""
    annotations = inspect.get_annotations(PLOTS[name])
    own: dict[str, Any] = {
        key: (annotations[key], ... if given.default is given.empty else given.default)
        for key, given in inspect.signature(PLOTS[name]).parameters.items()
        if given.kind is given.KEYWORD_ONLY
    }
    return create_model(name, __base__=_Entry, **own)
