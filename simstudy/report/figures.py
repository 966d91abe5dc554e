"""The figures of a report: those that the study lists, then those that its results call for."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.examples import first_rows, has_example
from simstudy.figures.factorial import MOST_STICKS
from simstudy.figures.requests import FigureRequest, read_request
from simstudy.figures.saving import records, render
from simstudy.figures.view import View
from simstudy.store.spreadsheet import as_csv

MOST_CURVES = 6
MOST_PAIRED_ROWS, MOST_PAIRED_REPLICATIONS = 200, 200_000


@dataclass(frozen=True)
class DrawnFigure:
    """`files` holds the content of `name`.png and so on, by suffix."""

    name: str
    caption: str
    inches: float
    files: dict[str, bytes]


def draw_figures(results: Analysis, formats: Sequence[str]) -> Iterator[DrawnFigure | str]:
    """Each figure, or a sentence on why it is not drawn.

    A figure that does not fit, as when a run leaves out its method, must not cost the run its
    report.
    """
    names: set[str] = set()
    replaced: set[str] = set()
    listed = results.manifest.figures
    for number, entry in enumerate(itertools.chain(listed, default_figures(results)), 1):
        is_listed = number <= len(listed)
        try:
            request = read_request(entry)
            title = _name_figure(request)
            if is_listed or title not in replaced:
                name = _make_file_name(title) or request.plot
                while name in names:
                    name = f"{name}_{number}"
                yield _draw(results, request, name, formats)
                names.add(name)
                replaced |= {title} if is_listed else set()
        except StudyError as error:
            which = (
                f"Figure {number} of the study's list" if is_listed else f"The {entry['plot']} plot"
            )
            yield f"{which} is not drawn: {error}"


def _draw(
    results: Analysis, request: FigureRequest, name: str, formats: Sequence[str]
) -> DrawnFigure:
    figure = request.draw(results)
    (record,) = records(figure)
    files = render(figure, formats) | {"csv": as_csv(record.numbers)}
    caption = f"{request.caption} {record.caption}".strip()
    return DrawnFigure(name, caption, figure.get_figwidth(), files)


def _name_figure(request: FigureRequest) -> str:
    words = [] if request.plot in ("measure", "curve") else [request.plot]
    words += [str(request.options[key]) for key in ("measure", "curve") if key in request.options]
    return request.name or "_".join(words)


def _make_file_name(title: str) -> str:
    """Users name their measures and curves, so Greek is spelled out and the rest made plain."""
    plain = ""
    for sign in unicodedata.normalize("NFKD", title):
        name = unicodedata.name(sign, "").replace("LAMDA", "LAMBDA")
        plain += (
            name.rpartition(" ")[2]
            if name.startswith("GREEK")
            else ""
            if "COMBINING" in name
            else sign
        )
    return re.sub(r"[^a-z0-9_-]+", "_", plain.lower())[:60].strip("_-")


def is_quick_to_pair(results: Analysis) -> bool:
    """Paired comparisons read every replication again, so only small runs get them unasked."""
    most = results.summary["replications"].max()
    return bool(len(results.summary) <= MOST_PAIRED_ROWS and most <= MOST_PAIRED_REPLICATIONS)


def default_figures(results: Analysis) -> Iterator[Mapping[str, object]]:
    """What is stored decides, never a method's name."""
    if results.manifest.search:
        # Its rows lie at different points, so the plots of a sweep would mislead.
        yield {"plot": "profile"}
        return
    view, summary = View.of(results, {}), results.summary
    present = {name for name, column in view.rows.items() if column.notna().any()}
    firsts = first_rows(view).values()
    # One-sided bounds are all infinitely long, which the table says and no figure needs to.
    has_lengths = bool((summary["infinite_share"] < 1).any())
    measures = [name for name in ("fdr", "power") if {"fdr", name} <= present]
    measures += ["bias", "mse"] if "bias" in present and "coverage" not in present else []
    measures += results.added_measures
    headline = next(
        (name for name in ("coverage", "rejection_rate", *measures) if name in present), None
    )
    keys = [key for key in view.varying() if key != "parameter"]
    if "coverage" in present:
        yield {"plot": "coverage"}
    if "null_share" in present:
        yield {"plot": "power"}
    if has_lengths:
        yield {"plot": "length"}
        if summary["infinite_share"].any() and view.numeric():
            yield {"plot": "measure", "measure": "infinite_share"}
    yield from ({"plot": "measure", "measure": name} for name in measures)
    chosen = {} if headline == "coverage" else {"measure": headline}
    if headline and len(view.numeric()) > 1:
        yield {"plot": "heatmap"} | chosen
    if headline and len(keys) > 2:
        yield {"plot": "nested_loop"} | chosen
    if "empirical_se" in present:
        if 1 < len(summary) <= MOST_STICKS:
            yield {"plot": "lollipop"}
        yield {"plot": "estimate_histogram"}
    if "pivot_distance" in present:
        yield from ({"plot": plot} for plot in ("pivots", "pivot_difference"))
    if "fcr" in present:
        yield {"plot": "zip_plot"}
    if any(has_example(results.example(row)) for row in firsts):
        yield {"plot": "example"}
    curves = dict.fromkeys(name for row in firsts for name in results.curve_names(row))
    shown = [name for name in curves if has_lengths or not name.startswith("length_by_")]
    yield from ({"plot": "curve", "curve": name} for name in shown[:MOST_CURVES])
    if has_lengths and summary["method"][summary["coverage"].notna()].nunique() > 1:
        if len(summary) <= MOST_PAIRED_ROWS:
            yield {"plot": "tradeoff"}
        if is_quick_to_pair(results):
            yield {"plot": "relative_length"}
