"""Tables of results, with errors in brackets and as many digits as the errors support."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import pandas as pd

from simstudy.analysis.rounding import plain, with_error
from simstudy.analysis.study import Analysis
from simstudy.errors import require_known
from simstudy.figures.view import View
from simstudy.figures.words import Words
from simstudy.report.formats import Column, as_latex, as_markdown
from simstudy.store.spreadsheet import as_csv

SUFFIXES = {"latex": "tex", "markdown": "md", "csv": "csv"}
ESTIMATION = ["bias", "empirical_se", "model_se", "mse"]
DIFFERENCES = {
    "coverage_difference": "coverage difference",
    "length_ratio_median": "median length ratio",
    "length_ratio_low": "its 95% interval from",
    "length_ratio_high": "to",
    "fdr_difference": "FDR difference",
    "power_difference": "power difference",
    "relative_precision_pct": "gain in precision, %",
}


def table(
    results: Analysis,
    format: Literal["latex", "markdown", "csv"] = "markdown",
    *,
    measures: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    labels: Mapping[str, str] | None = None,
    reference: str | None = None,
) -> str:
    """The summary as text, with one line for each cell and method.

    `measures` are columns of `results.summary`; by default they suit the kind of answer. With a
    `reference` method the table holds each other method's paired differences from it, and
    `measures` are columns of `results.compare()`. LaTeX needs the booktabs package.
    """
    require_known("table format", format, among=SUFFIXES)
    view = View.of(results, {"methods": methods, "where": where or {}, "labels": labels or {}})
    if isinstance(measures, str):
        measures = [measures]
    if reference is None:
        return format_table(summary_columns(view, view.rows, measures), format)
    return format_table(difference_columns(view, reference, measures), format)


def headline_measures(results: Analysis) -> list[str]:
    """Summary columns: those that suit the answers, and any that the study's own figures plot."""
    summary, figures = results.summary, results.manifest.figures
    present = [name for name, column in summary.items() if column.notna().any()]
    guarantees = summary["guarantee"].dropna().unique() if "guarantee" in present else []
    own = [str(entry.get("measure")) for entry in figures if entry.get("plot") == "measure"]
    # One-sided bounds are all infinitely long, so the study's own measure takes their place.
    has_lengths = (summary["infinite_share"] < 1).any() or not set(own) & set(present)
    names = ["coverage", *(text.partition(" ")[2] for text in guarantees)]
    names += ["length_median"] if has_lengths else []
    names += ["fdr", "power"] if "fdr" in present else []
    names += ESTIMATION if "coverage" not in present else []
    names += own
    names += ["infinite_share"] if has_lengths and (summary["infinite_share"] > 0).any() else []
    return [name for name in dict.fromkeys(names) if name in present]


def format_table(columns: list[Column], format: str) -> str:
    writers: dict[str, Callable[[list[Column]], str]] = {"latex": as_latex, "markdown": as_markdown}
    return writers.get(format, _as_csv)(columns)


def summary_columns(
    view: View, rows: pd.DataFrame, measures: Sequence[str] | None = None
) -> list[Column]:
    names = _usual_columns(view) if measures is None else measures
    require_known("measure", *names, among=rows)
    if "guarantee" in rows:
        # A method without a guarantee is only held to its bound.
        is_exact = rows["guarantee"].astype(str).str.startswith("exact")
        rows = rows.assign(guarantee_lower=rows["guarantee_lower"].where(is_exact))
    return _key_columns(view, rows) + [measure_column(view.words, rows, name) for name in names]


def difference_columns(
    view: View, reference: str, measures: Sequence[str] | None = None
) -> list[Column]:
    rows = view.results.compare(reference)
    rows = rows[rows.index.isin(view.rows.index)]
    names = [name for name in DIFFERENCES if name in rows] if measures is None else measures
    require_known("measure", *names, among=rows)
    columns = [measure_column(view.words, rows, name, DIFFERENCES.get(name)) for name in names]
    return _key_columns(view, rows) + columns


def measure_column(words: Words, rows: pd.DataFrame, name: str, usual: str | None = None) -> Column:
    heading, values = words.heading(name, usual), rows[name]
    if values.dtype.kind in "iu":
        return Column(heading, list(map(str, values)), True)
    if values.dtype.kind != "f":
        return Column(heading, [value if isinstance(value, str) else "" for value in values])
    errors = rows.get(f"{name}_se")
    cells = map(format_number, values) if errors is None else map(format_number, values, errors)
    return Column(heading, list(cells), True)


def format_number(value: float, error: float | None = None) -> str:
    """As in 0.5930 (0.0025)."""
    value_text, error_text = (plain(value), "") if error is None else with_error(value, error)
    text = f"{value_text} ({error_text})" if error_text else value_text
    text = text.replace("inf", "\N{INFINITY}")
    return "\N{MINUS SIGN}" + text[1:] if text.startswith("-") else text


def _key_columns(view: View, rows: pd.DataFrame) -> list[Column]:
    rows = view.rows.loc[rows.index]
    keys = [key for key in view.rows.loc[:, :"alpha"] if view.rows[key].nunique(dropna=False) > 1]
    return [
        Column(
            view.words.heading(key),
            [view.words.value(key, value) for value in rows[key]],
            rows[key].dtype.kind in "iuf",
        )
        for key in [*(key for key in keys if key != "method"), "method"]
    ]


def _usual_columns(view: View) -> list[str]:
    rows = view.rows
    names = ["replications"] if rows["replications"].nunique() > 1 else []
    names += headline_measures(view.results)
    bound = rows.reindex(columns=["guarantee_lower"])["guarantee_lower"]
    if bound.between(1e-9, 1 - rows["alpha"] - 1e-9).any():
        names += ["guarantee_lower"]
    names += [name for name in ("empty", "failed") if rows[name].any()]
    return [name for name in [*names, "verdict", "pivot_verdict"] if rows[name].notna().any()]


def _as_csv(columns: list[Column]) -> str:
    """Cells are for reading, as in the other formats; summary.csv has the numbers in full."""
    frame = pd.DataFrame(dict(enumerate(column.cells for column in columns)))
    # Headings may repeat, so they go in as a first line of cells.
    frame = pd.concat([pd.DataFrame([[column.heading for column in columns]]), frame])
    return as_csv(frame).decode().partition("\n")[2]
