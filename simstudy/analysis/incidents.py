"""Failures and warnings, with those that are alike counted together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

NUMBER = re.compile(r"[-+]?\d[\d.e+-]*")


@dataclass
class Incident:
    """The first of several messages that differ only in their numbers."""

    message: str
    first_replication: int
    traceback: str
    count: int = 0


def count_incidents(blocks: Iterable[pa.Table], column: str) -> list[Incident]:
    """From `error`, a message and its traceback, or from `warnings`, a message on each line."""
    found: dict[str, Incident] = {}
    for block in blocks:
        if column not in block.column_names:
            continue
        block = block.filter(block[column].is_valid())
        for replication, text in zip(
            block["replication"].to_pylist(), block[column].to_pylist(), strict=True
        ):
            headline, _, traceback = text.partition("\n")
            messages = [headline] if column == "error" else text.splitlines()
            for kind, message in {NUMBER.sub("", each): each for each in messages}.items():
                details = traceback if column == "error" else ""
                found.setdefault(kind, Incident(message, replication, details)).count += 1
    return list(found.values())
