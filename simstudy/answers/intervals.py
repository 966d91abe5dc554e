"""Confidence intervals and estimates for parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.batches import Index, as_rows, require_batch, restrict
from simstudy.answers.names import PLAIN, are_names, arrange, find_labels, unframe
from simstudy.answers.outcomes import Outcomes
from simstudy.answers.tallies import Ragged, Tallies, check_pivots, refuse_nan
from simstudy.contracts.draw import Target, targets_of, value_of
from simstudy.numerics.arrays import IntArray

Values = ArrayLike | Mapping[str, ArrayLike]

WORDS = {
    "lower": "the lower limit",
    "upper": "the upper limit",
    "estimate": "the estimate",
    "se": "the standard error",
    "df": "df",
    "truth": "the truth",
    "pivot": "the pivot",
}


@dataclass(frozen=True, eq=False, slots=True)
class _Parameters(Answer):
    """An answer about parameters. Its score is its `GIVEN` values, truth, pivots and names."""

    GIVEN: ClassVar[tuple[str, ...]]
    names: Sequence[str] | None = field(default=None, kw_only=True)

    def _match(
        self,
        given: tuple[Any, ...],
        pivot: Callable[[Any], Values] | None,
        truth: object,
        lead: tuple[int, ...] = (),
    ) -> tuple[Any, ...]:
        """The score, with all values in one order. `lead` holds the size of a batch."""
        if self.extras and (taken := {"fcr", "simultaneous_coverage"} & self.extras.keys()):
            raise ValueError(f"'{min(taken)}' is already a measure of this answer")
        value, labels = value_of(self.target, truth), None
        is_dict = False
        if self.names is not None or not PLAIN.issuperset(map(type, given)):
            is_dict = any(isinstance(values, Mapping) for values in given)
            given = tuple(unframe(values, bool(lead)) for values in given)
            labels = find_labels(self.names, *given)
        if labels is None or (lead and not are_names(labels)):
            if pivot is not None and lead:
                value = _spread(value, np.broadcast_shapes(*map(np.shape, given[:2])))
            return *given, value, None if pivot is None else pivot(value), None
        value = unframe(value, bool(lead))
        *arranged, value = (
            arrange(values, labels, WORDS[name], lead)
            for name, values in zip((*self.GIVEN, "truth"), (*given, value), strict=True)
        )
        pivots = None
        if pivot is not None:
            value = asked = _spread(value, (*lead, len(labels)), is_batch=bool(lead))
            if is_dict:
                asked = dict(zip(labels, value.T, strict=True))
            pivots = arrange(unframe(pivot(asked), bool(lead)), labels, WORDS["pivot"], lead)
        # A target that depends on the data is another quantity each time, whatever its name.
        is_chosen = isinstance(self.target, Target) and bool(self.target.arguments)
        return *arranged, value, pivots, labels if are_names(labels) and not is_chosen else None

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        *given, truths, pivots, names = zip(*scores, strict=True)
        columns = {"truth": _read_truth(Ragged.of, truths)}
        for name, values in zip((*cls.GIVEN, "pivot"), (*given, pivots), strict=True):
            if name == cls.GIVEN[0] or any(value is not None for value in values):
                columns[name] = Ragged.of(values)
        if any(names):
            columns["parameter"] = Ragged.of(names, object)
        return _check_columns(columns)

    def _tally_rows(self, score: tuple[Any, ...], size: int) -> Tallies:
        *given, truth, pivots, names = score
        columns = {"truth": _read_truth(lambda one: as_rows(one[0], size, "the truth"), [truth])}
        for name, values in zip((*self.GIVEN, "pivot"), (*given, pivots), strict=True):
            if values is not None:
                columns[name] = as_rows(values, size, WORDS[name])
        if names:
            tiled = np.tile(np.array(names, object), size)
            columns["parameter"] = Ragged(tiled, np.full(size, len(names)))
        return _check_columns(columns)


@dataclass(frozen=True, eq=False, slots=True)
class Intervals(_Parameters):
    """Closed confidence intervals for any number of parameters, which may be zero.

    Parameters
    ----------
    lower, upper : float, vector, dict or Series
        The limits, which may be infinite. Values with text names are matched to the truth by
        name, and each name gets its own row of the summary. Other vectors are pooled.
    estimate, se : float, vector, dict or Series, optional
        The estimates, and their standard errors before any selection.
    pivot : callable, optional
        Takes the true values and returns, for each, a quantity that is uniform if the method is
        right. It receives a dict if the limits are dicts, and else values in the limits' order.
    names : sequence of str, optional
        Names for plain vectors.
    target, guarantee, extras
        As for every `Answer`.

    Examples
    --------
    >>> answer = Intervals({"dose": 0.2, "age": -1.0}, {"dose": 0.9, "age": 1.5})
    >>> same = Intervals([0.2, -1.0], [0.9, 1.5], names=["dose", "age"])
    """

    GIVEN = ("lower", "upper", "estimate", "se")
    lower: Values
    upper: Values
    estimate: Values | None = None
    se: Values | None = None
    pivot: Callable[[Any], Values] | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        if self.lower is None or self.upper is None:
            raise ValueError("a limit is None; use an infinite one, or empty lists for no interval")
        if _is_empty(self.lower) and _is_empty(self.upper):
            return (None,) * 7
        return self._match((self.lower, self.upper, self.estimate, self.se), self.pivot, truth)

    def _tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        given = self.lower, self.upper, self.estimate, self.se
        if self.lower is None or self.upper is None:
            raise ValueError("a limit is None; use an infinite one")
        return self._tally_rows(self._match(given, self.pivot, truth, (size,)), size)

    def at(self, index: Index, size: int) -> Self:
        answer = Answer.at(self, index, size)
        if self.pivot is None:
            return answer
        is_named = isinstance(self.lower, Mapping) or isinstance(self.upper, Mapping)
        shape = (size,) if is_named else np.broadcast(self.lower, self.upper).shape  # type: ignore[arg-type]
        return replace(answer, pivot=restrict(self.pivot, shape, index))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, slots=True)
class Estimates(_Parameters):
    """Estimates of parameters. With standard errors they are also scored as intervals.

    Parameters
    ----------
    estimate : float, vector, dict or Series
        Values with text names are matched to the truth by name, and each name gets its own row
        of the summary. Other vectors are pooled.
    se : float, vector, dict or Series, optional
        Standard errors. The intervals are estimate +- q se, for the normal quantile q.
    df : float, vector, dict or Series, optional
        Degrees of freedom, which make q a quantile of Student's t.
    names : sequence of str, optional
        Names for plain vectors.
    target, guarantee, extras
        As for every `Answer`.

    Examples
    --------
    >>> answer = Estimates({"dose": 0.55, "age": 0.25}, {"dose": 0.17, "age": 0.6}, df=27)
    """

    GIVEN = ("estimate", "se", "df")
    estimate: Values
    se: Values | None = None
    df: Values | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        if _is_empty(self.estimate):
            return None, None if self.se is None else (), None, None, None, None
        return self._match(self._given(), None, truth)

    def _tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        score = self._match(self._given(), None, truth, (size,))
        require_batch(score[0], size, WORDS["estimate"])
        return self._tally_rows(score, size)

    def _given(self) -> tuple[Values | None, ...]:
        if self.estimate is None:
            raise ValueError("the estimate is None")
        if self.se is None and self.df is not None:
            raise ValueError("df is given without a standard error")
        return self.estimate, self.se, self.df


def _is_empty(values: Values) -> bool:
    if isinstance(values, float):
        return False
    return not (len(values) if isinstance(values, dict) else np.asarray(values).size)


def _spread(truth: ArrayLike, shape: tuple[int, ...], is_batch: bool = True) -> Any:
    """One true value for each interval. In a batch, one for a replication serves its intervals."""
    values = _read_truth(lambda one: np.asarray(one[0], np.float64), [truth])
    if is_batch and values.ndim == 1 and len(shape) == 2:
        values = values[:, None]
    return np.broadcast_to(values, shape)


def _read_truth(convert: Callable[[Sequence[Any]], Any], truths: Sequence[Any]) -> Any:
    try:
        return convert(truths)
    except (TypeError, ValueError):
        truth = next(truth for truth in truths if truth is not None)
        if isinstance(truth, np.ndarray):
            raise
    if isinstance(truth, Outcomes):
        raise TypeError("this scenario has outcomes to predict; return simstudy.PredictionSets")
    raise TypeError(
        f"the truth has several parts, so the answer needs names or a target: {targets_of(truth)}"
    )


def _check_columns(columns: dict[str, Ragged]) -> Tallies:
    """The columns with one valid value for each parameter, or none where they are optional."""
    if "lower" in columns:
        lower, upper = columns["lower"].sizes, columns.setdefault("upper", columns["lower"]).sizes
        # A one-sided interval may give its infinite end once.
        sizes, required = np.where(lower == 1, upper, lower), {"lower", "upper", "truth"}
    else:
        sizes, required = columns["estimate"].sizes, {"estimate", "truth"}
    checked: Tallies = {}
    for name, what in WORDS.items():
        if (column := columns.get(name)) is None:
            continue
        if name == "pivot":
            checked[name] = check_pivots(column)
            continue
        column = _align(column, sizes if name in required else sizes * (column.sizes > 0), what)
        if name == "estimate" and np.isinf(column.values).any():
            raise ValueError("the estimate is infinite")
        if name == "se" and (column.values < 0).any():
            raise ValueError("the standard error is negative")
        if name == "df" and (column.values <= 0).any():
            raise ValueError("df must be positive")
        checked[name] = column
    if (names := columns.get("parameter")) is not None:
        pivots = columns["pivot"].sizes if "pivot" in columns else sizes
        for what, given in (("values", sizes), ("pivots", np.where(pivots, pivots, sizes))):
            if (wrong := (names.sizes > 0) & (names.sizes != given)).any():
                raise ValueError(
                    f"there are {given[wrong][0]} {what} for {names.sizes[wrong][0]} names"
                )
        checked["parameter"] = names
    return checked


def _align(column: Ragged, sizes: IntArray, what: str) -> Ragged:
    """One value for each interval. A single value serves all the intervals of its replication."""
    if not np.array_equal(column.sizes, sizes):
        wrong = (column.sizes != sizes) & (column.sizes != 1)
        if wrong.any():
            given, needed = column.sizes[wrong][0], sizes[wrong][0]
            raise ValueError(f"{what} has {given} values for {needed} intervals")
        repeats = np.repeat(np.where(column.sizes == 1, sizes, 1), column.sizes)
        column = Ragged(np.repeat(column.values, repeats), sizes)
    refuse_nan(column.values, what)
    return column
