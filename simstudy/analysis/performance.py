"""Performance measures for a table of estimates that was made elsewhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.answers.tallies import Ragged
from simstudy.errors import StudyError, unknown
from simstudy.numerics.arrays import as_level
from simstudy.parameters import ALPHA
from simstudy.store.files import Memory
from simstudy.store.manifest import Manifest, StoredRow
from simstudy.store.replications import ReplicationStore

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
    files, rows = Memory(), []
    places: dict[object, int] = {}
    for at, (values, group) in enumerate(cells.items()):
        arm, labels = f"{at:016x}", dict(zip(keys, values, strict=True))
        numbers = group["replication"] if "replication" in group else range(len(group))
        group = group.set_axis(
            pd.Index(np.unique(table.get("replication", range(len(table))))).get_indexer(numbers)
        )
        good = _succeeded(group)
        ones, failed = np.ones(len(good), np.intp), group.index.difference(good.index).to_numpy()
        blocks: list[Any] = [
            {"replication": good.index.to_numpy()}
            | {name: Ragged(good[name].to_numpy(), ones) for name in NUMERIC if name in good},
            {"replication": failed, "error": np.full(len(failed), "missing", object)},
        ]
        ReplicationStore(files).write(arm, range(len(group)), blocks)
        cell = places.setdefault(values[: len(cell_keys)], len(places))
        method = labels.pop("method", "")
        rows.append(
            StoredRow.model_construct(
                cell=cell,
                scenario="",
                values=labels,
                method=method,
                alpha=alpha,
                arm=arm,
                replications=len(group),
            )
        )
    results = Analysis(files, Manifest.model_construct(rows=rows), None)
    found = results.summary.drop(columns=["scenario", "verdict", "pivot_verdict", "remark"])
    return (
        found
        if reference is None
        else found.join(results.compare(reference).filter(like="relative_precision"))
    )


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
