"""Measures that the user defines after the run, with errors from resampling replications."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class AddedMeasure:
    """A function of one row's table of replications or of intervals, as `of` says."""

    name: str
    function: Callable[[pd.DataFrame], float]
    of: str
    resamples: int

    def evaluate(self, table: pd.DataFrame, replications: IntArray) -> FloatArray:
        """The measure on these replications of `table`, and then on each resample of them.

        The resamples depend only on the number of replications, so two tables are paired.
        """
        if not len(replications):
            return np.full(self.resamples + 1, np.nan)
        return np.array([self._call(each) for each in self._tables(table, replications)])

    def _tables(self, table: pd.DataFrame, replications: IntArray) -> Iterator[pd.DataFrame]:
        yield table[table["replication"].isin(replications)].reset_index(drop=True)
        rng, numbers = np.random.default_rng(0), table["replication"].to_numpy()
        starts = numbers.searchsorted(replications)
        sizes = numbers.searchsorted(replications, "right") - starts
        for _ in range(self.resamples):
            drawn = rng.integers(len(replications), size=len(replications))
            size = sizes[drawn]
            rows = np.arange(size.sum()) + np.repeat(starts[drawn] - size.cumsum() + size, size)
            resampled = table.take(rows).reset_index(drop=True)
            # A replication that is drawn twice counts as two.
            resampled["replication"] = np.repeat(np.arange(len(drawn)), size)
            yield resampled

    def _call(self, table: pd.DataFrame) -> float:
        value = self.function(table)
        if np.ndim(value) or not isinstance(np.asarray(value).item(), int | float):
            raise StudyError(
                f"the measure '{self.name}' must be one number, not a {type(value).__name__}"
            )
        return float(value)


@np.errstate(all="ignore")
def with_spread(name: str, values: FloatArray) -> dict[str, float]:
    """The columns of a value that is followed by its resampled values."""
    return {name: values[0], f"{name}_se": values[1:].std(ddof=1)}
