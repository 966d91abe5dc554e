"""A stored curve, pooled over replications."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.analysis.ratio import Ratio
from simstudy.errors import StudyError
from simstudy.store.columns import lists


def pooled_curve(blocks: Iterable[pa.Table], name: str) -> pd.DataFrame:
    """Columns `x`, `value`, `se` and `count`, the number of points behind each value."""
    ratio, x = Ratio(), None
    for block in blocks:
        places, totals, counts = (
            lists(block, f"curve:{name}:{p}") for p in ("x", "total", "count")
        )
        sizes = places.sizes[places.sizes > 0]
        if not len(sizes):
            continue
        x = places.values[: sizes[0]] if x is None else x
        if (sizes != len(x)).any() or (places.values.reshape(-1, len(x)) != x).any():
            raise StudyError(f"curve '{name}' must have the same x in every replication")
        ratio.add(totals.values.reshape(-1, len(x)), counts.values.reshape(-1, len(x)))
    x = np.empty(0) if x is None else x
    return pd.DataFrame({"x": x, "value": ratio.value, "se": ratio.se, "count": ratio.count})
