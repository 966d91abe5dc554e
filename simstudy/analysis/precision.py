"""How precisely a run has measured coverage so far."""

import numpy as np

from simstudy.analysis.ratio import Ratio
from simstudy.store.columns import numbers
from simstudy.store.replications import ReplicationStore


def coverage_precision(store: ReplicationStore, arm: str, stop: int) -> float:
    """A quarter of the width of the 95% interval, or NaN for answers that have no coverage."""
    coverage = Ratio()
    for block in store.blocks(arm, stop, {"count", "covered"}.__contains__):
        coverage.add(*(np.nan_to_num(numbers(block, name)) for name in ("covered", "count")))
    low, high = coverage.interval()
    return float(high - low) / 4
