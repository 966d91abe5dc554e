"""The keys that say which row of the summary is which, under each of their spellings."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known

# Put before a swept key in a figure's tables, so that it cannot clash with their own columns.
SWEPT = "swept:"


class Keys:
    """`n` and `scenario.n` are one key, whichever of them the sweep was given.

    `columns` maps the summary's key columns to their names in a figure's tables. `spellings` maps
    every accepted name to such a key, or to a parameter of the scenario that is not swept.
    """

    def __init__(self, results: Analysis) -> None:
        self._results = results
        stored = results.manifest.rows
        swept = {key for row in stored for key in row.values} - {"scenario", "alpha"}
        self.columns = {
            key: SWEPT + key if key in swept else key for key in results.summary.loc[:, :"alpha"]
        }
        if "parameter" in swept and any(results.parameters):
            self.columns[results.column("parameter")] = "parameter"
        in_scenario = {key for row in stored for key in row.scenario_config} - {"_target_"}
        in_methods = {row.method: row.method_config for row in stored}
        self.spellings = {
            spelling: f"scenario.{key}"
            for key in in_scenario
            for spelling in (key, f"scenario.{key}")
        }
        others = [(name, key) for key in swept for name in _respell(key, in_scenario, in_methods)]
        uses = Counter(name for name, _ in others)
        self.spellings |= {name: key for name, key in others if uses[name] == 1}
        self.spellings |= {key: key for key in self.columns}

    def column(self, name: str) -> str:
        """The column of a figure's tables that holds this key."""
        require_known("key", name, among=self.spellings)
        if self.spellings[name] not in self.columns:
            raise StudyError(f"'{name}' is not swept; choose from {', '.join(self.columns)}")
        return self.columns[self.spellings[name]]

    def select(self, where: Mapping[str, object]) -> pd.Series:
        """Whether each row of the summary has, for every key, its value or one in its list."""
        require_known("key", *where, among=self.spellings)
        summary = self._results.summary
        is_kept = pd.Series(True, summary.index)
        for name, wanted in where.items():
            is_many = isinstance(wanted, Iterable) and not isinstance(wanted, str | Mapping)
            choices = list(wanted) if isinstance(wanted, Iterable) and is_many else [wanted]
            key = self.spellings[name]
            if key in self.columns:
                values = list(summary[key])
            else:
                own = key.removeprefix("scenario.")
                values = [row.scenario_config.get(own) for row in self._results.stored_rows]
            is_kept &= np.array(
                [any(_is_same(value, each) for each in choices) for value in values]
            )
        return is_kept


def _respell(
    key: str, in_scenario: set[str], in_methods: Mapping[str, Mapping[str, object]]
) -> list[str]:
    if key.startswith("scenario."):
        return [key.removeprefix("scenario.")]
    first = key.partition(".")[0]
    owners = [f"methods.{label}." for label in in_methods]
    if first == "methods":
        return [key.removeprefix(owner) for owner in owners if key.startswith(owner)]
    takers = [f"methods.{label}.{key}" for label, own in in_methods.items() if first in own]
    return takers or ([f"scenario.{key}"] if first in in_scenario and key != "seed" else [])


def _is_same(value: object, wanted: object) -> bool:
    """A grid from `linspace` holds 0.30000000000000004 where a table shows 0.3."""
    if isinstance(value, float) and isinstance(wanted, float | int | np.number):
        return value == wanted or bool(abs(value - wanted) <= 1e-10 * abs(value) < np.inf)
    return bool(value == wanted)
