"""The report of one study: its figures, its tables and one page that holds them all."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import yaml

from simstudy.analysis.audit import describe
from simstudy.analysis.searches import describe_search
from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.saving import FORMATS
from simstudy.figures.view import View
from simstudy.report.figures import DrawnFigure, draw_figures, is_quick_to_pair
from simstudy.report.formats import Column, render_page
from simstudy.report.published import compare_published, comparison_columns
from simstudy.report.tables import (
    ESTIMATION,
    SUFFIXES,
    WRITERS,
    Shape,
    difference_columns,
    name_measures,
    summary_columns,
)
from simstudy.store.files import Folder
from simstudy.store.output import replace_report
from simstudy.store.outside import describe_columns, is_outside

MOST_LINES, MOST_IN_NOTEBOOK, MOST_INCIDENTS = 500, 60, 50
MOST_ACROSS = 6


def write_report(results: Analysis, output: str | Path | None = None) -> Path:
    """Write figures/, tables/ and report.html, and return the path of the last."""
    path = results.path if output is None else Path(output).expanduser()
    if path is None:
        raise StudyError("these results are in memory; give report() a folder to write to")
    for name in ("figures", "tables"):
        if output is None and (path / name).is_symlink():
            raise StudyError(
                f"{path / name} is a link, which may lead out of the folder; remove it"
            )
    view = View.of(results, {})
    attempts = list(draw_figures(results, list(FORMATS)))
    figures = [each for each in attempts if isinstance(each, DrawnFigure)]
    tables = _tables(view)
    contents = {
        f"figures/{figure.name}.{suffix}": content
        for figure in figures
        for suffix, content in figure.files.items()
    }
    for name, columns in tables.items():
        for format, suffix in SUFFIXES.items():
            contents[f"tables/{name}.{suffix}"] = WRITERS[format](columns).encode()
    manifest = results.manifest
    page = render_page(
        "report.html",
        **_overview(view),
        figures=figures,
        problems=[each for each in attempts if isinstance(each, str)],
        tables=tables,
        most_lines=MOST_LINES,
        outside=describe_columns(manifest) if is_outside(manifest) else "",
        failures=_incidents(results, results.failures),
        warnings=_incidents(results, results.warnings),
        most_incidents=MOST_INCIDENTS,
        config=yaml.safe_dump(manifest.config, sort_keys=False, allow_unicode=True),
    )
    replace_report(Folder(path), contents | {"report.html": page.encode()})
    return path / "report.html"


def notebook_html(results: Analysis) -> str:
    view = View.of(results, {})
    columns = summary_columns(replace(view, rows=view.rows.head(MOST_IN_NOTEBOOK)))
    return render_page("notebook.html", **_overview(view), columns=columns)


def _overview(view: View) -> dict[str, object]:
    manifest, summary = view.results.manifest, view.rows
    least, most = summary["replications"].min(), summary["replications"].max()
    return {
        "manifest": manifest,
        "title": manifest.study or ", ".join(summary["scenario"].unique()),
        "words": view.words,
        "rows": len(summary),
        "replications": f"{most:,}" if least == most else f"{least:,} to {most:,}",
        "levels": ", ".join(f"{alpha:g}" for alpha in summary["alpha"].unique()),
        "failed": view.results.failures["count"].sum(),
        "findings": view.results.check(),
        "search": describe_search(view.results),
    }


def _tables(view: View) -> dict[str, list[Column]]:
    results = view.results
    tables = {"summary": summary_columns(view)}
    if "model_se" in view.rows:
        tables["estimates"] = summary_columns(
            view, Shape(measures=name_measures(results, ESTIMATION))
        )
    if results.manifest.search:
        return tables
    if 1 < len(results.methods) <= MOST_ACROSS and len(view.rows) > len(results.methods):
        tables["by_method"] = summary_columns(view, Shape(columns=["method"], is_even=True))
    if len(results.methods) > 1 and is_quick_to_pair(results):
        tables["differences"] = difference_columns(view, results.methods[0])
    if found := compare_published(results):
        tables["published"] = comparison_columns(found)
    return tables


def _incidents(results: Analysis, table: pd.DataFrame) -> list[dict[Hashable, object]]:
    manifest = results.manifest
    commonest = table.sort_values("count", ascending=False, kind="stable").to_dict("records")
    return [
        each | {"where": describe(manifest, results.stored_rows[each["row"]])} for each in commonest
    ]
