"""Replications that were made elsewhere, stored as a run would have stored them."""

import datetime
import importlib.metadata
import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.answers.base import Answer
from simstudy.answers.tallies import Ragged, Tallies
from simstudy.config.validation import check_value
from simstudy.errors import StudyError
from simstudy.numerics.arrays import IntArray
from simstudy.parameters import Proportion
from simstudy.store.files import Files
from simstudy.store.manifest import Manifest, StoredRow
from simstudy.store.outside_columns import NUMBERS, OutsideTable
from simstudy.store.replications import ReplicationStore, Tallied

ANSWERS = NUMBERS[:-1]
# The method of a table that has no column for it.
ONLY_METHOD = "estimator"
PART_SIZE = 50_000


@dataclass(frozen=True)
class _Fits:
    """One method's lines in one cell, with the `replication` of each among `count`."""

    method: str
    count: int
    replication: IntArray
    columns: dict[str, np.ndarray]


def store_outside_table(files: Files, table: OutsideTable, name: str, alpha: float) -> Manifest:
    """Write the table's tallies to `files`, and return the manifest that describes them."""
    design, frame = table.design, table.frame
    frame = frame if "method" in frame else frame.assign(method=ONLY_METHOD)
    columns = {role: frame[role].to_numpy() for role in frame} | {"given": _find_given(frame)}
    cells = np.zeros(len(frame), np.intp)
    if len(design.columns):
        cells = (
            design.groupby(list(design), sort=False, dropna=False, observed=True)
            .ngroup()
            .to_numpy()
        )
    columns["replication"] = _number_replications(frame, cells)
    columns["method"], methods = pd.factorize(frame["method"])
    tallied, rows = list[Tallied](), list[StoredRow]()
    cell_lines = _split(cells)
    settings = design.iloc[[lines[0] for lines in cell_lines]].to_dict("index").values()
    for cell, (lines, setting) in enumerate(zip(cell_lines, settings, strict=True)):
        values = {
            str(key): value if isinstance(value, int | float) else str(value)
            for key, value in setting.items()
            if pd.notna(value)
        }
        level = check_value("alpha", values.get("alpha", alpha), Proportion)
        for fits in _find_fits(
            {role: column[lines] for role, column in columns.items()}, list(methods)
        ):
            key = f"{len(rows):016x}"
            tallied.append(Tallied(key, range(fits.count), _tally(fits, level, table.sources)))
            rows.append(
                StoredRow(
                    cell=cell,
                    scenario=str(values.get("scenario", name)),
                    values=values,
                    method=fits.method,
                    alpha=level,
                    seed=0,
                    scenario_config={},
                    method_config={},
                    parameters=key,
                    design=f"{cell:016x}",
                    arm=key,
                    replications=fits.count,
                )
            )
    # Reading one row decodes its whole part, so the parts are kept small.
    store, sizes = ReplicationStore(files), np.cumsum([row.replications for row in rows])
    for part in _split(sizes // PART_SIZE):
        store.write_all(tallied[at] for at in part)
    return Manifest(
        study=name,
        command=None,
        created=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        versions={"simstudy": importlib.metadata.version("simstudy")},
        git_commit=None,
        config_fingerprint="",
        # Whether its cells share random numbers is not known, so the figures do not say so.
        config={
            "columns": table.sources,
            "by": list(design),
            "alpha": alpha,
            "independent_cells": True,
        },
        about={},
        expect=[],
        published=[],
        figures=[],
        axes=list(design),
        rows=rows,
        lineages={},
    )


def is_outside(manifest: Manifest) -> bool:
    """Whether these results came from a table, and not from a run."""
    return "columns" in manifest.config


def describe_columns(manifest: Manifest) -> str:
    """Which of the table's columns were read, and as what."""
    sources = manifest.config["columns"]
    names = [
        name if name.lower() == role else f"{name} (as {role})" for role, name in sources.items()
    ]
    text = f"Columns read: {', '.join([*manifest.axes, *names])}."
    if "se" in sources and "lower" not in sources:
        kind = "Student's t" if "df" in sources else "the normal law"
        text += f" No limits are given, so intervals use {kind}."
    return text


def _split(groups: IntArray) -> list[IntArray]:
    """The places of each group's members, in order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _find_given(frame: pd.DataFrame) -> IntArray:
    """For each line, a bit for each of ANSWERS that its method ever gives for its parameter."""
    keys = [frame[role] for role in frame.columns.intersection(["method", "parameter"])]
    is_filled = frame.reindex(columns=ANSWERS).notna()
    given = is_filled.groupby(keys, dropna=False).transform("any")
    given["df"] &= given["se"]
    for has, lacks in (("lower", "upper"), ("upper", "lower"), ("se", "estimate")):
        if (is_odd := given[has] & ~given[lacks]).any():
            remedy = "; write -Inf or Inf for an open end" * (has != "se")
            method = frame["method"][is_odd.idxmax()]
            raise StudyError(f"method '{method}' gives '{has}' but never '{lacks}'{remedy}")
    return given.to_numpy() @ (1 << np.arange(len(ANSWERS)))


def _number_replications(frame: pd.DataFrame, cells: IntArray) -> IntArray:
    if "replication" in frame:
        return pd.factorize(frame["replication"], sort=True)[0]
    keys = [frame[role] for role in frame.columns.intersection(["method", "parameter"])]
    return frame.groupby([cells, *keys], dropna=False).cumcount().to_numpy()


def _find_fits(cell: dict[str, np.ndarray], methods: list[str]) -> Iterator[_Fits]:
    """A replication that other methods have and this one lacks is one of its failures.

    That is not so if it only stopped earlier, or if it has a numbering of its own.
    """
    lines = {method: np.flatnonzero(cell["method"] == at) for at, method in enumerate(methods)}
    numbers = {
        method: np.unique(cell["replication"][own]) for method, own in lines.items() if len(own)
    }
    every, uses = np.unique(np.concatenate(list(numbers.values())), return_counts=True)
    paired = [method for method, own in numbers.items() if np.isin(own, every[uses > 1]).any()]
    common = np.unique(np.concatenate([every[:0], *(numbers[method] for method in paired)]))
    for method, own in numbers.items():
        has_stopped = np.array_equal(own, common[: len(own)])
        expected = common if method in paired and not has_stopped else own
        given = cell["given"][lines[method]]
        # Parameters with different columns, such as a variance without an error, are stored apart.
        for kind in np.unique(given[given > 0]) if given.any() else [0]:
            taken = lines[method][(given == kind) | (given == 0)]
            roles = [role for bit, role in enumerate(ANSWERS) if kind >> bit & 1]
            columns = {
                role: cell[role][taken] for role in (*roles, "truth", "parameter") if role in cell
            }
            yield _Fits(
                method,
                len(expected),
                np.searchsorted(expected, cell["replication"][taken]),
                columns,
            )


def _tally(fits: _Fits, alpha: float, sources: dict[str, str]) -> list[Tallies]:
    errors = np.full(fits.count, "the table has no row for this replication", object)
    answers = [role for role in ANSWERS if role in fits.columns]
    errors[fits.replication] = None if answers else "the table has no values for this replication"
    for role in reversed(answers):
        errors[fits.replication[np.isnan(fits.columns[role])]] = (
            f"column '{sources[role]}' is empty"
        )
    is_good = pd.isna(errors)
    blocks: list[Tallies] = []
    if is_good.any():
        lines = np.flatnonzero(is_good[fits.replication])
        lines = lines[np.argsort(fits.replication[lines], kind="stable")]
        sizes = np.bincount(fits.replication[lines], minlength=fits.count)[is_good]
        guarantee = json.dumps(Answer.default_guarantee(alpha)._asdict())
        blocks.append(
            {
                "replication": np.flatnonzero(is_good),
                "guarantee": np.array(guarantee, object),
            }
            | {role: Ragged(column[lines], sizes) for role, column in fits.columns.items()}
        )
    if not is_good.all():
        blocks.append({"replication": np.flatnonzero(~is_good), "error": errors[~is_good]})
    return blocks
