"""Differences between two methods, on the replications where both succeeded."""

import numpy as np
import pyarrow as pa

from simstudy.analysis.quantiles import median_interval
from simstudy.analysis.ratio import Ratio
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import lists, numbers, succeeded


def is_compared(column: str) -> bool:
    names = ("error", "count", "covered", "length", "estimate", "truth")
    return column in names or column.startswith("mean:")


@np.errstate(all="ignore")
def compare_pair(method: pa.Table, reference: pa.Table) -> dict[str, float]:
    """Each difference is the method's value less the reference's."""
    method, reference = (table.filter(succeeded(table)) for table in (method, reference))
    replications = (table["replication"].to_numpy() for table in (method, reference))
    common, *places = np.intersect1d(*replications, return_indices=True)
    method, reference = method.take(places[0]), reference.take(places[1])
    shared = [name for name in method.column_names if name in reference.column_names]
    found: dict[str, float] = {"replications": len(common)}
    if "count" in shared:
        found |= _coverage_difference(method, reference)
        found |= _length_differences(_mean_lengths(method), _mean_lengths(reference))
    for name in shared:
        if name.startswith("mean:"):
            difference = numbers(method, name) - numbers(reference, name)
            found |= _mean(f"{name.removeprefix('mean:')}_difference", difference)
    errors = [_errors(table) for table in (method, reference)] if "estimate" in shared else [None]
    if errors[0] is not None and errors[1] is not None:
        found |= relative_precision(errors[0], errors[1])
    return found


def _coverage_difference(method: pa.Table, reference: pa.Table) -> dict[str, float]:
    """The error comes from the two ratios' linearisations, replication by replication."""
    coverages, influences = [], []
    for table in (method, reference):
        covered, count = numbers(table, "covered"), numbers(table, "count")
        coverages.append(covered.sum() / count.sum())
        influences.append((covered - coverages[-1] * count) / count.sum())
    error = np.linalg.norm(influences[0] - influences[1]) if len(method) > 1 else np.nan
    return {"coverage_difference": coverages[0] - coverages[1], "coverage_difference_se": error}


def _mean_lengths(table: pa.Table) -> FloatArray:
    length = lists(table, "length")
    return length.means(length.values)


def _length_differences(own: FloatArray, other: FloatArray) -> dict[str, float]:
    """Medians lead, as lengths may have no mean. Two infinite lengths count as equal."""
    both = ~np.isnan(own) & ~np.isnan(other)
    own, other = own[both], other[both]
    found: dict[str, float] = {}
    for name, values in {
        "length_difference": np.where(own == other, 0, own - other),
        "length_ratio": np.where(own == other, 1, own / other),
    }.items():
        names = f"{name}_median", f"{name}_low", f"{name}_high"
        found |= dict(zip(names, median_interval(values), strict=True))
    return found | _mean("length_difference_mean", np.where(own == other, 0, own - other))


def _mean(name: str, values: FloatArray) -> dict[str, float]:
    mean = Ratio()
    mean.add_values(values)
    return {name: mean.value, f"{name}_se": mean.se}


def _errors(table: pa.Table) -> FloatArray | None:
    estimate, truth = lists(table, "estimate"), lists(table, "truth")
    return estimate.values - truth.values if (estimate.sizes == 1).all() else None


@np.errstate(all="ignore")
def relative_precision(errors: FloatArray, reference: FloatArray) -> dict[str, float]:
    """The gain in precision in per cent, from paired errors (Morris et al. 2019)."""
    if len(errors) < 2:
        return {}
    (own, covariance), (_, other) = np.cov(errors, reference)
    unexplained = 0 if np.array_equal(errors, reference) else 1 - covariance**2 / (own * other)
    error = 200 * other / own * np.sqrt(max(unexplained, 0) / (len(errors) - 1))
    return {"relative_precision_pct": 100 * (other / own - 1), "relative_precision_pct_se": error}
