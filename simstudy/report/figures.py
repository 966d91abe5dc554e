"""The figures of a report: those that the study lists, then those that its results call for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from simstudy.errors import StudyError
from simstudy.figures.examples import first_rows, has_example
from simstudy.figures.requests import Request, read_request
from simstudy.figures.saving import FORMATS, records, rendered
from simstudy.figures.view import View
from simstudy.spreadsheet import as_csv

if TYPE_CHECKING:
    from simstudy.results import Results

MOST_CURVES = 6


@dataclass(frozen=True)
class Drawn:
    """`files` holds the content of `name`.png and so on, by suffix."""

    name: str
    caption: str
    inches: float
    files: dict[str, bytes]


def report_figures(results: "Results") -> tuple[list[Drawn], list[str]]:
    """The figures, and why any that the study lists could not be drawn.

    A listed figure that does not fit, as when a run leaves out its method, must not cost the run
    its report.
    """
    drawn: dict[str, Drawn] = {}
    problems = []
    for number, entry in enumerate(results.manifest.figures, 1):
        try:
            request = read_request(entry)
            name = file_name(request)
            name = f"{name}_{number}" if name in drawn else name
            drawn[name] = draw(results, request, name)
        except StudyError as error:
            problems.append(f"Figure {number} of the study's list is not drawn: {error}.")
    for request in default_requests(results):
        if (name := file_name(request)) not in drawn:
            try:
                drawn[name] = draw(results, request, name)
            except StudyError as error:
                problems.append(f"The figure {name} is not drawn: {error}.")
    return list(drawn.values()), problems


def draw(results: "Results", request: Request, name: str) -> Drawn:
    figure = request.draw(results)
    (record,) = records(figure)
    files = rendered(figure, list(FORMATS)) | {"csv": as_csv(record.numbers)}
    caption = f"{request.caption} {record.caption}".strip()
    return Drawn(name, caption, figure.get_figwidth(), files)


def file_name(request: Request) -> str:
    """Measures and curves are named by their authors, so only plain characters are kept."""
    words = [] if request.plot in ("measure", "curve") else [request.plot]
    words += [request.options[key] for key in ("measure", "curve") if key in request.options]
    plain = re.sub(r"[^a-z0-9_-]+", "_", (request.name or "_".join(words)).lower())
    return plain[:60].strip("_-") or request.plot


def default_requests(results: "Results") -> Iterator[Request]:
    view = View.of(results, {})
    present = {name for name, column in results.summary.items() if column.notna().any()}
    firsts = first_rows(view).values()

    def wanted(plot: str, **options: Any) -> Request:
        return Request(plot, options)

    if "coverage" in present:
        yield from map(wanted, ("coverage", "length"))
    if "pivot_distance" in present:
        yield wanted("pivots")
    if any(has_example(results.example(row)) for row in firsts):
        yield wanted("example")
    curves = dict.fromkeys(name for row in firsts for name in results.curve_names(row))
    yield from (wanted("curve", curve=name) for name in list(curves)[:MOST_CURVES])
