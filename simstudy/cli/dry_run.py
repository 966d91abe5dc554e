"""`simstudy run --dry-run`: the cells, and what they would cost. Nothing is written."""

from simstudy.cli.terminal import MOST_ROWS, print_table
from simstudy.engine.estimate import estimated_cost
from simstudy.engine.session import Session


def print_dry_run(session: Session) -> None:
    rows = session.plan.rows
    cells = list({row.cell: row for row in rows}.values())
    shown = cells[:MOST_ROWS]
    columns = {"scenario": [row.arm.design.scenario.name for row in shown]}
    for key in dict.fromkeys(key for row in shown for key in row.values):
        columns[key] = [str(row.values.get(key, "")) for row in shown]
    print_table(columns | {"alpha": [row.arm.alpha for row in shown]})
    if len(cells) > MOST_ROWS:
        print(f"... and {len(cells) - MOST_ROWS:,} more cells")
    methods = ", ".join(dict.fromkeys(row.arm.method.name for row in rows))
    replications = session.options.replications
    at_most = "at most " if session.options.precision else ""
    print(f"Cells: {len(cells):,}. Methods: {methods}. Replications: {at_most}{replications:,}.")
    cost, workers = estimated_cost(session), session.dispatcher.pool.size()
    time, disk = _duration(cost.seconds / workers), max(cost.bytes / 1e6, 0.1)
    print(
        f"Still to compute: {at_most}about {time} with workers={workers}, "
        f"and {disk:,.1f} MB of disk, from a trial of {cost.sampled} of the cells."
    )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{max(seconds, 0.1):.1f} seconds"
