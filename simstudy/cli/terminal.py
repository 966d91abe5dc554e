"""The table at the end of a run."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simstudy.analysis.searches import write_search
from simstudy.engine.progress import note
from simstudy.report.problems import problem_lines
from simstudy.report.text import text_columns, write_footer
from simstudy.results import Results
from simstudy.store.outside import describe_columns, is_outside

STYLES = {"violated": "bold red", "consistent": "green", "inconclusive": "yellow", "below": "red"}


def print_results(results: Results) -> None:
    print_table(text_columns(results))
    print(write_footer(results, "summary.csv"))
    if results.manifest.search:
        print(f"\n{write_search(results)}")
    for line in problem_lines(results):
        note(line)
    if is_outside(results.manifest):
        print(describe_columns(results.manifest))
    else:
        print(f"Results: {results.path}")


def print_table(columns: Mapping[str, Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in columns:
        table.add_column(Text(title), no_wrap=True)
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*(Text(str(cell), STYLES.get(str(cell), "")) for cell in cells))
    # Wider than any terminal, so that no digit is ever cut off.
    Console(width=10_000).print(table)
