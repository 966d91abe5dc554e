"""Matching the values of an answer and of the truth by name."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

PLAIN = {type(None), float, np.float64, np.ndarray}


def labels_of(values: Any) -> list[Hashable] | None:
    """The keys of a dict, the index of a Series or the fields of a named tuple."""
    if type(values) in PLAIN:
        return None
    if isinstance(values, Mapping):
        return list(values)
    if hasattr(values, "iloc") and values.ndim == 1:
        return values.index.tolist()
    return list(values._fields) if hasattr(values, "_fields") else None


def unframe(values: Any, is_batch: bool) -> Any:
    """A DataFrame with text labels as named values, which are never matched by position.

    In a batch each column is a parameter. Otherwise each entry is, and a matrix has `row:column`.
    """
    if not hasattr(values, "columns") or not values.size:
        return values
    rows, columns = values.index.tolist(), values.columns.tolist()
    if not (are_names(columns) or (are_names(rows) and not is_batch)):
        return values
    if len(set(columns)) < len(columns) or (not is_batch and len(set(rows)) < len(rows)):
        raise ValueError(f"a table has a name twice: its columns are {columns[:20]}")
    matrix = values.to_numpy()
    if is_batch:
        return dict(zip(columns, matrix.T, strict=True))
    if len(columns) == 1 and are_names(rows):
        names = rows
    elif len(rows) == 1 and are_names(columns):
        names = columns
    else:
        names = [f"{row}:{column}" for row in rows for column in columns]
    return dict(zip(names, matrix.ravel(), strict=True))


def are_names(labels: Sequence[Hashable]) -> bool:
    return all(isinstance(label, str) for label in labels)


def find_labels(names: Sequence[str] | None, *given: object) -> list[Hashable] | None:
    """The labels that an answer's values go by: `names`, or else the first that they carry."""
    if names is None:
        carried = [(labels, values) for values in given if (labels := labels_of(values))]
        if not carried:
            return None
        labels, values = next((each for each in carried if are_names(each[0])), carried[0])
        if not (are_names(labels) or isinstance(values, Mapping)):
            return labels
    else:
        labels = [names] if isinstance(names, str) else list(names)
    if not (are_names(labels) and all(labels)) or len(set(labels)) < len(labels):
        raise ValueError(f"the names of parameters must be distinct words, not {labels}")
    return labels


def arrange(values: Any, labels: list[Hashable], what: str, lead: tuple[int, ...] = ()) -> Any:
    """`values` in the order of `labels`, along a last axis. Unlabelled values keep their order.

    `lead` is the shape of each named value: none in one replication, and its size in a batch.
    """
    own = labels_of(values)
    if own is None:
        return values
    is_mapping = isinstance(values, Mapping)
    # A Series that is merely numbered says nothing, unless it is a permutation of the other.
    if not (is_mapping or (are_names(own) and are_names(labels)) or set(own) == set(labels)):
        return np.array(values)
    if own == labels and not (is_mapping or lead):
        return np.array(values)
    found = values if is_mapping else dict(zip(own, values, strict=True))
    if len(found) < len(own):
        raise ValueError(f"{what} has a name twice: {own}")
    for label in labels:
        if label not in found:
            raise LookupError(f"{what} has no '{label}'; its names are {own[:20]}")
        if np.shape(found[label]) not in ((), lead):
            raise ValueError(
                f"{what} must have one value of '{label}' in each replication, "
                f"but its shape is {np.shape(found[label])}"
            )
    if not lead:
        return np.array([found[label] for label in labels])
    return np.stack([np.broadcast_to(found[label], lead) for label in labels], axis=-1)
