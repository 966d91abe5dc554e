"""`simstudy check`."""

import argparse
from collections import Counter

from simstudy.results import load


def command(arguments: argparse.Namespace) -> int:
    results = load(arguments.folder)
    findings = results.check()
    verdicts = results.summary[["verdict", "pivot_verdict"]].to_numpy().ravel()
    counts = Counter(verdict for verdict in verdicts if isinstance(verdict, str))
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    failed = results.summary["failed"].sum()
    print(*findings, sep="\n", end="\n" * bool(findings))
    outcome = "Check failed" if findings else "Check passed, with any violation expected"
    print(f"{outcome}: {tally or 'no verdicts'}" + (f"; {failed} failures" if failed else ""))
    return int(bool(findings))
