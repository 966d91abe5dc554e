"""The summary as plain text, for the end of a command and for `print(results)`."""

import pandas as pd

from simstudy.analysis.rounding import plain, with_error
from simstudy.analysis.study import Analysis
from simstudy.analysis.verdicts import SHORTFALL
from simstudy.report.tables import headline_measures

MOST_ROWS = 100


def write_summary(results: Analysis) -> str:
    # As text, so that pandas does not round a swept value.
    table = pd.DataFrame({title: map(str, own) for title, own in text_columns(results).items()})
    return f"{table.to_string(index=False)}\n{write_footer(results, 'results.summary')}"


def text_columns(results: Analysis) -> dict[str, list[object]]:
    """The first rows of the summary, with the measures that suit its answers, by heading."""
    summary = results.summary.head(MOST_ROWS)
    keys = dict.fromkeys([*summary.loc[:, :"method"].columns[1:-1], *results.manifest.axes])
    columns = {
        key: list(map(_spell_key, summary[key]))
        for key in [*keys, "method", results.column("parameter")]
        if key in summary
    }
    if summary["replications"].nunique() > 1:
        columns["replications"] = list(summary["replications"])
    for name in ("failed", "empty", results.column("left_out")):
        if name in summary and summary[name].any():
            columns[name] = list(summary[name])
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


def write_footer(results: Analysis, whole: str) -> str:
    """The lines under the table. `whole` says where to find the rows that it leaves out."""
    summary, lines = results.summary, []
    if len(summary) > MOST_ROWS:
        lines.append(f"... and {len(summary) - MOST_ROWS:,} more rows in {whole}")
    levels = ", ".join(f"{alpha:g}" for alpha in summary["alpha"].unique()[:8])
    least, most = summary["replications"].min(), summary["replications"].max()
    lines.append(f"alpha = {levels}; {'up to ' * bool(least < most)}{most:,} replications.")
    if (summary["verdict"] == "consistent").any():
        lines.append(
            f"consistent: no proven violation, and within {SHORTFALL:g} alpha of the bound."
        )
    if (summary["verdict"] == "below").any():
        lines.append(
            "below: a shortfall is proven; it may or may not exceed an approximate bound's margin."
        )
    return "\n".join(lines)


def _spell_key(value: object) -> object:
    """Without the rounding error of a range. A solution that does not exist is empty."""
    return f"{value:.12g}".replace("nan", "") if isinstance(value, float) else value
