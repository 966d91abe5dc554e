"""Failures and warnings, with those that are alike counted together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields

import pandas as pd

from simstudy.analysis.sample import Piece

NUMBER = re.compile(r"[-+]?\d[\d.e+-]*")


@dataclass
class Incident:
    """The first of a series' messages that differ only in their numbers."""

    series: int
    message: str
    first_replication: int
    traceback: str
    count: int = 0


def count_incidents(pieces: Iterable[Piece], column: str) -> pd.DataFrame:
    """From `error`, a message and its traceback, or from `warnings`, a message on each line."""
    found: dict[tuple[int, str], Incident] = {}
    for numbers, table in pieces:
        if column not in table.column_names:
            continue
        given = table[column].is_valid().to_numpy()
        columns = (table[name].filter(given).to_pylist() for name in ("replication", column))
        for series, replication, text in zip(numbers[given].tolist(), *columns, strict=True):
            headline, _, traceback = text.partition("\n")
            messages = [headline] if column == "error" else text.splitlines()
            for kind, message in {NUMBER.sub("", each): each for each in messages}.items():
                first = Incident(series, message, replication, traceback * (column == "error"))
                found.setdefault((series, kind), first).count += 1
    return pd.DataFrame(map(vars, found.values()), columns=[each.name for each in fields(Incident)])
