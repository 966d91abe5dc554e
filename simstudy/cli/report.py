"""`simstudy report`."""

import argparse

from simstudy.results import load
from simstudy.store.output import lock_folder


def command(arguments: argparse.Namespace) -> int:
    results = load(arguments.folder)
    assert results.path is not None
    with lock_folder(results.path):
        results.save_summary()
        print(f"Report: {results.report()}")
    return 0
