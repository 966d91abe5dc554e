"""Deciding whether a plan may join what a folder already holds."""

import re
from collections.abc import Collection

from simstudy.config.plan import Plan
from simstudy.engine.identity.arms import key_of
from simstudy.engine.identity.values import UNKNOWABLE
from simstudy.errors import StudyError
from simstudy.store.manifest import Lineage
from simstudy.store.replications import ReplicationStore

LIMITS = ("timeout", "memory_gb")
LIMIT_ERRORS = re.compile(r"TimeoutError|\w*MemoryError|Crash")
OWN_MODULE = re.compile(r"^simstudy[.\w]*\.")
OTHER_STUDY = "the output folder holds results of a different study"


def planned_lineages(plan: Plan) -> dict[str, Lineage]:
    lineages: dict[str, list[Lineage]] = {}
    for arm in dict.fromkeys(row.arm for row in plan.rows):
        parameters = {key: [value] for key, value in arm.parameters.items()}
        own = Lineage.model_construct(arms=[arm.key], parameters=parameters, code=arm.code)
        lineages.setdefault(arm.method.name, []).append(own)
    return {label: _union(own) for label, own in lineages.items()}


def reconciled(
    stored: dict[str, Lineage], planned: dict[str, Lineage], replaced: Collection[str]
) -> tuple[dict[str, Lineage], list[str]]:
    """The folder's lineages after this run, and the arms to delete first.

    Results could not mix even without this check, as an arm's key covers all that it depends on.
    It is here so that nobody loses sight of hours of work by changing something unawares.
    """
    kept = {label: lineage for label, lineage in stored.items() if label not in replaced}
    changes = {
        label: found
        for label, lineage in planned.items()
        if label in kept and (found := _changes(kept[label], lineage))
    }
    if changes:
        what = "; ".join(dict.fromkeys(change for found in changes.values() for change in found))
        raise StudyError(
            f"{OTHER_STUDY}: {what}. Use another output, "
            f"or replace them with recompute=[{','.join(changes)}]"
        )
    if planned.keys().isdisjoint(stored):
        _refuse_other_study(stored, planned)
    obsolete = [arm for label in replaced if label in stored for arm in stored[label].arms]
    joined = {
        label: _union([kept[label], lineage]) if label in kept else lineage
        for label, lineage in planned.items()
    }
    return kept | joined, obsolete


def earlier_keys(parameters: dict[str, str], lineage: Lineage) -> list[str]:
    """The keys that these parameters may have had, before the code gained or lost some."""
    known = {}
    for key, text in parameters.items():
        spellings = {OWN_MODULE.sub("", old): old for old in lineage.parameters.get(key, ())}
        if spellings:
            known[key] = spellings.get(OWN_MODULE.sub("", text), text)
    fixed = {key: values[0] for key, values in lineage.parameters.items() if len(values) == 1}
    return [key_of(parameters), key_of(known), key_of(fixed | known)]


def forget_limit_failures(store: ReplicationStore, lineages: dict[str, Lineage]) -> None:
    """What failed under the old timeout or memory limit might not under the new one."""
    for arm in (arm for lineage in lineages.values() for arm in lineage.arms):
        for part in store.parts(arm):
            if any(map(LIMIT_ERRORS.match, store.errors(part))):
                store.files.remove(part.name)


def _refuse_other_study(stored: dict[str, Lineage], planned: dict[str, Lineage]) -> None:
    """New methods under another seed or scenario are another study, though no label clashes."""
    old, new = _union(list(stored.values())), _union(list(planned.values()))
    for change in _changed_parameters(old, new):
        if change.startswith(("seed", "scenario")):
            raise StudyError(f"{OTHER_STUDY}: {change}. Use another output")


def _changes(old: Lineage, new: Lineage) -> list[str]:
    found = []
    for name, value in new.code.items():
        if value.startswith(UNKNOWABLE):
            found.append(f"{name} {UNKNOWABLE}")
        elif old.code.get(name, value) != value:
            versions = f" from {old.code[name]} to {value}" if "version" in name else ""
            found.append(f"{name} changed{versions}")
    return found + _changed_parameters(old, new)


def _changed_parameters(old: Lineage, new: Lineage) -> list[str]:
    """A fixed value that is now another. Values of a sweep may come and go."""
    return [
        f"{key} changed from {before[0]} to {values[0]}"
        for key, values in new.parameters.items()
        if len(before := old.parameters.get(key, values)) == len(values) == 1 and before != values
    ]


def _union(lineages: list[Lineage]) -> Lineage:
    parameters: dict[str, dict[str, None]] = {}
    code: dict[str, str] = {}
    for lineage in lineages:
        code |= lineage.code
        for key, values in lineage.parameters.items():
            parameters.setdefault(key, {}).update(dict.fromkeys(values))
    return Lineage(
        arms=list(dict.fromkeys(arm for lineage in lineages for arm in lineage.arms)),
        parameters={key: list(values) for key, values in parameters.items()},
        code=code,
    )
