"""Performance measures for a table of estimates that was made elsewhere."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.estimators import EstimatorMeasures
from simstudy.analysis.paired import relative_precision
from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged
from simstudy.errors import StudyError, unknown
from simstudy.numerics.arrays import as_level
from simstudy.parameters import ALPHA

NUMERIC = ("estimate", "truth", "se", "lower", "upper")


def performance(
    estimates: pd.DataFrame,
    *,
    by: str | Sequence[str] = (),
    alpha: float = ALPHA,
    reference: str | None = None,
) -> pd.DataFrame:
    """Bias, empirical and model SE, MSE, power and coverage, each with its Monte Carlo error.

    `estimates` has one row per replication and method, with columns `estimate` and `truth` and,
    as far as they exist, `se`, `lower`, `upper`, `method` and `replication`. `by` names the
    columns that make a cell. Without limits, intervals are estimate +- z se. A row with a missing
    estimate, error or limit has failed: it is counted, and the measures are of the others.

    With a `reference` method, the gain in precision over it is given too, from the replications
    in which both succeeded. The formulas are those of Morris, White and Crowther (2019).
    """
    alpha = as_level(alpha)
    cell_keys = [by] if isinstance(by, str) else list(by)
    paired = ["method", "replication"] if reference is not None else []
    table = _checked(estimates, ["estimate", "truth", *cell_keys, *paired])
    keys = list(dict.fromkeys([*cell_keys, *(["method"] if "method" in table else [])]))
    if "replication" in table and table.duplicated([*keys, "replication"]).any():
        raise StudyError("a replication appears twice in one cell; name the cell's columns in `by`")
    if reference is not None and reference not in set(table["method"]):
        raise unknown("method", reference, map(str, table["method"]))
    groups: Any = table.groupby(keys, sort=False, dropna=False) if keys else [((), table)]
    cells = dict(iter(groups))
    records = []
    for values, group in cells.items():
        labels = dict(zip(keys, values, strict=True))
        good = _succeeded(group)
        record = labels | {"replications": len(group), "failed": len(group) - len(good)}
        record |= _measures(good, alpha)
        base = cells.get(tuple((labels | {"method": reference}).values()))
        if reference is not None and base is not None:
            both = good.merge(_succeeded(base), on="replication")
            errors = ((both[f"estimate_{s}"] - both[f"truth_{s}"]).to_numpy() for s in "xy")
            record |= relative_precision(*errors)
        records.append(record)
    return pd.DataFrame(records)


def _checked(estimates: pd.DataFrame, required: list[str]) -> pd.DataFrame:
    if ("lower" in estimates) != ("upper" in estimates):
        required = [*required, "lower", "upper"]
    for name in required:
        if name not in estimates:
            raise StudyError(f"the estimates need a column '{name}'; they have {[*estimates]}")
    table = estimates.copy()
    for name in filter(table.__contains__, NUMERIC):
        try:
            table[name] = pd.to_numeric(table[name]).astype(float)
        except (TypeError, ValueError) as error:
            raise StudyError(f"column '{name}' must hold numbers: {error}") from None
    wrong = {"truth": ~np.isfinite(table["truth"]), "estimate": np.isinf(table["estimate"])}
    for name, bad in (wrong | ({"se": table["se"] < 0} if "se" in table else {})).items():
        if bad.any():
            raise StudyError(f"column '{name}' is {table[name][bad].iloc[0]} in row {bad.idxmax()}")
    return table


def _succeeded(group: pd.DataFrame) -> pd.DataFrame:
    return group.dropna(subset=[name for name in NUMERIC if name in group])


def _measures(good: pd.DataFrame, alpha: float) -> dict[str, float]:
    if good.empty:
        return {}
    estimate, truth = good["estimate"].to_numpy(), good["truth"].to_numpy()
    ones = np.ones(len(good), np.intp)
    se = Ragged(good["se"].to_numpy(), ones) if "se" in good else Ragged(np.empty(0), 0 * ones)
    estimator = EstimatorMeasures(alpha)
    estimator.add(Ragged(estimate, ones), Ragged(truth, ones), se)
    values = {"mean_estimate": float(estimate.mean()), **estimator.values()}
    if "lower" in good:
        lower, upper = good["lower"].to_numpy(), good["upper"].to_numpy()
    elif "se" in good:
        half = -NormalDist().inv_cdf(alpha / 2) * se.values
        lower, upper = estimate - half, estimate + half
    else:
        return values
    for name, aim in (("coverage", truth), ("bias_eliminated_coverage", truth + values["bias"])):
        share = Ratio.of(((lower <= aim) & (aim <= upper)).astype(float), ones.astype(float))
        values |= {name: share.value, f"{name}_se": share.share_se}
    return values
