"""Print the benchmark tables in Markdown. Words on the command line pick rows by name."""

import importlib
import pkgutil
import sys

from benchmarks import workloads
from benchmarks.timing import timed
from benchmarks.workload import Workload


def row(workload: Workload) -> str:
    try:
        timing = timed(workload)
    except ModuleNotFoundError as error:
        return f"| {workload.name} | | {workload.baseline_name} | needs {error.name} | | not run |"
    if workload.times_faster is not None:
        ratio = timing.baseline / timing.ours
        result, target = f"{ratio:,.1f} x faster", f"{workload.times_faster:g} x faster"
        met = ratio >= workload.times_faster
    else:
        ratio = timing.ours / timing.baseline
        result, target = f"{ratio:.2f} x its time", f"{workload.at_most:g} x"
        met = ratio <= workload.at_most
    baseline = f"{workload.baseline_name} {timing.baseline:.4g}"
    cells = (
        workload.name,
        f"{timing.ours:.4g}",
        baseline,
        result,
        target,
        "met" if met else "MISSED",
    )
    return f"| {' | '.join(cells)} |"


def main(words: list[str]) -> None:
    print("| workload | ours, ms | baseline, ms | result | target | |\n|---|---|---|---|---|---|")
    for module in pkgutil.iter_modules(workloads.__path__):
        for workload in importlib.import_module(f"{workloads.__name__}.{module.name}").WORKLOADS:
            if not words or any(word in workload.name for word in words):
                print(row(workload), flush=True)


main(sys.argv[1:])
