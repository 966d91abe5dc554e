"""The table at the end of a run."""

from collections.abc import Mapping, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simstudy.analysis.rounding import plain, with_error
from simstudy.analysis.searches import write_search
from simstudy.analysis.verdicts import SHORTFALL
from simstudy.engine.progress import note
from simstudy.report.problems import problem_lines
from simstudy.report.tables import headline_measures
from simstudy.results import Results
from simstudy.store.outside import describe_columns, is_outside

MOST_ROWS = 100
STYLES = {"violated": "bold red", "consistent": "green", "inconclusive": "yellow", "below": "red"}


def print_results(results: Results) -> None:
    summary = results.summary
    print_table(_columns(results, summary.head(MOST_ROWS)))
    if len(summary) > MOST_ROWS:
        print(f"... and {len(summary) - MOST_ROWS:,} more rows in summary.csv")
    print(_footer(summary))
    if results.manifest.search:
        print(f"\n{write_search(results)}")
    for line in problem_lines(results):
        note(line)
    if is_outside(results.manifest):
        print(describe_columns(results.manifest))
    else:
        print(f"Results: {results.path}")


def _footer(summary: pd.DataFrame) -> str:
    levels = ", ".join(f"{alpha:g}" for alpha in summary["alpha"].unique()[:8])
    least, most = summary["replications"].min(), summary["replications"].max()
    lines = [f"alpha = {levels}; {'up to ' * bool(least < most)}{most:,} replications."]
    if summary["verdict"].notna().any():
        lines.append(
            f"consistent: no proven violation, and within {SHORTFALL:g} alpha of the bound."
        )
    if (summary["verdict"] == "below").any():
        lines.append(
            "below: a shortfall is proven; it may or may not exceed an approximate bound's margin."
        )
    return "\n".join(lines)


def print_table(columns: Mapping[str, Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in columns:
        table.add_column(Text(title), no_wrap=True)
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*(Text(str(cell), STYLES.get(str(cell), "")) for cell in cells))
    # Wider than any terminal, so that no digit is ever cut off.
    Console(width=10_000).print(table)


def _spell_key(value: object) -> object:
    return f"{value:.12g}".replace("nan", "") if isinstance(value, float) else value


def _columns(results: Results, summary: pd.DataFrame) -> dict[str, list[object]]:
    keys = dict.fromkeys([*summary.loc[:, :"method"].columns[1:-1], *results.manifest.axes])
    columns = {
        key: list(summary[key])
        for key in [*keys, "method", results.column("parameter")]
        if key in summary
    }
    if results.manifest.search:
        # A solution that does not exist is empty, and leaves the others whole numbers.
        columns = {key: list(map(_spell_key, own)) for key, own in columns.items()}
    if summary["replications"].nunique() > 1:
        columns["replications"] = list(summary["replications"])
    columns |= {name: list(summary[name]) for name in ("failed", "empty") if summary[name].any()}
    for name in headline_measures(results):
        if f"{name}_se" in summary:
            pairs = map(with_error, summary[name], summary[f"{name}_se"])
            columns[f"{name} (se)"] = [f"{value} ({se})" if se else value for value, se in pairs]
        else:
            columns[name] = list(map(plain, summary[name]))
    words = {"verdict": "verdict", "pivots": "pivot_verdict", "remark": results.column("remark")}
    for title, name in words.items():
        if summary[name].fillna("").astype(bool).any():
            columns[title] = list(summary[name].fillna(""))
    return columns
