"""Deciding whether a plan may join what a folder already holds, and which stored arms it goes on.

An arm's key has a digest of its parameters and one of its code, so results of different things
cannot mix even if the manifest is lost. The refusals here are so that nobody loses sight of hours
of work by changing something unawares.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from simstudy.config.options import Options
from simstudy.config.plan import Arm, Code
from simstudy.engine.identity.arms import key_of
from simstudy.engine.identity.values import UNKNOWABLE
from simstudy.engine.records import is_limit_error
from simstudy.engine.schedule import TRIAL
from simstudy.errors import StudyError
from simstudy.store.manifest import FORMAT_1_CODE, Lineage, StoredArm
from simstudy.store.replications import ReplicationStore

# Our own classes are the same wherever a release keeps them.
OWN_MODULE = re.compile(r"^simstudy[.\w]*\.")
OTHER_STUDY = "the output folder holds results of a different study"
MOST_CHANGES = 6


@dataclass(frozen=True)
class Resumption:
    """The stored arm of each planned one, and the `changes` that were vouched for, by label."""

    stored: dict[Arm, StoredArm]
    lineages: dict[str, Lineage]
    changes: dict[str, list[str]]


def reconcile(
    arms: Iterable[Arm], earlier: Mapping[str, Lineage], store: ReplicationStore, options: Options
) -> Resumption:
    """Refuse the plan, or say how it goes on. Nothing is written."""
    planned: dict[str, list[Arm]] = {}
    for arm in arms:
        planned.setdefault(arm.method.name, []).append(arm)
    if earlier and planned.keys().isdisjoint(earlier):
        _refuse_other_study(earlier, planned)
    found = Resumption({}, dict(earlier), {})
    holdings = _Holdings(earlier, store)
    other_parameters: dict[str, list[str]] = {}
    for label, own in planned.items():
        old = earlier.get(label, Lineage())
        values = _gather_values(arm.parameters for arm in own)
        if not options.recomputes(label) and holdings.has_results(old):
            other_parameters[label] = _changed_parameters(old.parameters, values)
        records = _continue_arms(own, old, holdings, options, found)
        used = {key for record in records for key in record.code}
        code = old.code | {arm.code.key: arm.code.facts for arm in own}
        found.lineages[label] = Lineage.model_construct(
            arms=records,
            parameters=_join_values(old.parameters, values),
            code={key: facts for key, facts in code.items() if key in used},
        )
    unvouched = {name: own for name, own in found.changes.items() if not options.vouches_for(name)}
    _refuse_changes(unvouched, {name: own for name, own in other_parameters.items() if own})
    return found


class _Holdings:
    """What the store has of each arm, whether or not the manifest lists it."""

    def __init__(self, lineages: Mapping[str, Lineage], store: ReplicationStore) -> None:
        self.store = store
        errors = store.errors(dict.fromkeys(store.parts.pieces, TRIAL))
        self._hopeless = {k for k, own in errors.items() if len(own) == min(TRIAL, store.count(k))}
        listed = {record.key for lineage in lineages.values() for record in lineage.arms}
        self.unlisted: dict[str, list[str]] = {}
        for key in sorted(store.parts.pieces.keys() - listed, key=_generation):
            self.unlisted.setdefault(key.partition("-")[0], []).append(key)

    def is_usable(self, record: StoredArm) -> bool:
        """An arm that is empty, or failed on all of its first replications, has nothing to lose."""
        return record.key in self.store.parts.pieces and record.key not in self._hopeless

    def has_results(self, lineage: Lineage) -> bool:
        return any(map(self.is_usable, lineage.arms))


def _continue_arms(
    arms: list[Arm], old: Lineage, holdings: _Holdings, options: Options, found: Resumption
) -> list[StoredArm]:
    """The label's records after this run. Each arm's own is put in `found`."""
    label = arms[0].method.name
    versions: dict[str, list[StoredArm]] = {}
    for record in old.arms:
        versions.setdefault(record.parameters, []).append(record.model_copy())
    _follow_renamed(arms, old, versions)
    changes: dict[tuple[str, str], list[str]] = {}
    for arm in arms:
        own = versions.setdefault(_parameters_key(arm), [])
        own[:0] = [_new_record(arm, key) for key in holdings.unlisted.get(_parameters_key(arm), ())]
        usable = list(filter(holdings.is_usable, own))
        same = [record for record in usable or own if arm.code.key in record.code]
        if same and not options.recomputes(label):
            chosen = same[-1]
        elif usable and not options.recomputes(label):
            chosen = usable[-1]
            pair = chosen.code[-1], arm.code.key
            changes[pair] = changes.get(pair) or _changed_code(old, chosen.code[-1], arm.code)
            chosen.code = [*chosen.code, arm.code.key]
        else:
            generation = 1 + max((_generation(record.key) for record in own), default=-1)
            chosen = _new_record(arm, f"{arm.key}-{generation}" if generation else arm.key)
        own[:] = [*(record for record in own if record is not chosen), chosen]
        if chosen.design == chosen.key:
            # Format 1 does not say which example's data it has, so the first is made again.
            chosen.design = arm.design.key
            holdings.store.parts.forget(chosen.key, 0, 1)
        found.stored[arm] = chosen
    if changes:
        found.changes[label] = list(dict.fromkeys(each for own in changes.values() for each in own))
    return [record for own in versions.values() for record in own]


def _follow_renamed(arms: list[Arm], old: Lineage, versions: dict[str, list[StoredArm]]) -> None:
    """When changed code has gained or lost a parameter, its stored arms take their new names."""
    planned = {_parameters_key(arm) for arm in arms}
    loose = {
        key: {code for record in own for code in record.code}
        for key, own in versions.items()
        if key not in planned
    }
    spellings = _Spellings(old)
    claims = [
        (key, arm)
        for arm in arms
        if loose and _parameters_key(arm) not in versions
        for key in {*spellings.keys_of(arm.parameters)} & loose.keys()
        if arm.code.key not in loose[key]
    ]
    claimants = Counter(key for key, _ in claims)
    for key, arm in claims:
        if claimants[key] == 1:
            for record in versions.pop(key):
                record.parameters = _parameters_key(arm)
                versions.setdefault(record.parameters, []).append(record)


class _Spellings:
    def __init__(self, lineage: Lineage) -> None:
        self._known = {
            key: {OWN_MODULE.sub("", text): text for text in values}
            for key, values in lineage.parameters.items()
        }
        self._fixed = {key: own[0] for key, own in lineage.parameters.items() if len(own) == 1}
        self._format_1_code = lineage.code.get(FORMAT_1_CODE)

    def keys_of(self, parameters: dict[str, str]) -> list[str]:
        known = {
            key: self._known[key].get(OWN_MODULE.sub("", text), text)
            for key, text in parameters.items()
            if key in self._known
        }
        spellings = parameters, known, self._fixed | known
        # Of an arm that it did not show, format 1 has only a digest of parameters and code.
        codes = [(), *([(self._format_1_code,)] if self._format_1_code else [])]
        return [key_of(spelling, *code) for code in codes for spelling in spellings]


def earlier_keys(parameters: dict[str, str], lineage: Lineage) -> list[str]:
    """The keys that these parameters may have had, before the code gained or lost some."""
    return _Spellings(lineage).keys_of(parameters)


def _parameters_key(arm: Arm) -> str:
    return arm.key.partition("-")[0]


def _generation(key: str) -> int:
    """How many arms with these parameters came before this one."""
    return int([*key.split("-"), "0", "0"][2])


def _new_record(arm: Arm, key: str) -> StoredArm:
    parameters, code = [*key.split("-"), FORMAT_1_CODE][:2]
    return StoredArm(key=key, parameters=parameters, design=arm.design.key, code=[code])


def _changed_code(old: Lineage, key: str, new: Code) -> list[str]:
    if key == FORMAT_1_CODE:
        return ["simstudy has been upgraded from 0.1.0, and cannot tell what else has changed"]
    before, changes = old.code.get(key, {}), []
    for name, value in new.facts.items():
        if value.startswith(UNKNOWABLE):
            changes.append(f"{name} {UNKNOWABLE}")
        elif before.get(name, value) != value:
            versions = f" from {before[name]} to {value}" if name.startswith("the version") else ""
            changes.append(f"{name} changed{versions}")
    others = [f"{name} came or went" for name in sorted(before.keys() ^ new.facts.keys())]
    return changes or (others if before else ["its code, its libraries or its inputs changed"])


def _refuse_changes(code: dict[str, list[str]], parameters: dict[str, list[str]]) -> None:
    changes = list(
        dict.fromkeys(each for own in [*code.values(), *parameters.values()] for each in own)
    )
    if not changes:
        return
    more = f"; and {len(changes) - MOST_CHANGES} more" if len(changes) > MOST_CHANGES else ""
    labels = ",".join(code | parameters)
    vouch = "" if parameters else f"; if this changes no result, keep them with vouch=[{labels}]"
    raise StudyError(
        f"{OTHER_STUDY}: {'; '.join(changes[:MOST_CHANGES])}{more}. Use another output, "
        f"or replace them with recompute=[{labels}]{vouch}"
    )


def _refuse_other_study(earlier: Mapping[str, Lineage], planned: dict[str, list[Arm]]) -> None:
    """New methods under another seed or scenario are another study, though no label clashes."""
    old: dict[str, list[str]] = {}
    for lineage in earlier.values():
        old = _join_values(old, lineage.parameters)
    new = _gather_values(arm.parameters for arms in planned.values() for arm in arms)
    for change in _changed_parameters(old, new):
        if change.startswith(("seed", "scenario")):
            raise StudyError(f"{OTHER_STUDY}: {change}. Use another output")


def _changed_parameters(old: dict[str, list[str]], new: dict[str, list[str]]) -> list[str]:
    """A fixed value that is now another. Values of a sweep may come and go."""
    return [
        f"{key} changed from {before[0]} to {values[0]}"
        for key, values in new.items()
        if len(before := old.get(key, values)) == len(values) == 1
        and OWN_MODULE.sub("", before[0]) != OWN_MODULE.sub("", values[0])
    ]


def _gather_values(parameters: Iterable[dict[str, str]]) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = {}
    for own in parameters:
        for key, text in own.items():
            values.setdefault(key, {})[text] = None
    return {key: list(texts) for key, texts in values.items()}


def _join_values(old: dict[str, list[str]], new: dict[str, list[str]]) -> dict[str, list[str]]:
    both = {key: [*old.get(key, ()), *new.get(key, ())] for key in old | new}
    return {key: [*{OWN_MODULE.sub("", t): t for t in own}.values()] for key, own in both.items()}


def reopen_failures(
    records: Iterable[StoredArm], store: ReplicationStore, options: Options
) -> None:
    """Make missing again what may now succeed, so that it is computed and then replaced.

    That is what ran out of time or memory under other limits, and an arm that never worked.
    """
    limits, by_key = (options.timeout, options.memory_gb), {each.key: each for each in records}
    for key, errors in store.errors(dict.fromkeys(by_key, options.replications)).items():
        is_hopeless = sum(at < TRIAL for at in errors) == min(TRIAL, options.replications)
        for replication, error in errors.items():
            if by_key[key].limits != limits if is_limit_error(error) else is_hopeless:
                store.parts.forget(key, replication, replication + 1)
    for record in by_key.values():
        if record.limits != limits:
            # Until the run has ended, the disk holds failures under both.
            record.limits = None if store.count(record.key) else limits


def settle_limits(
    lineages: Mapping[str, Lineage], reached: set[str], store: ReplicationStore, options: Options
) -> None:
    """Note the limits of the arms whose stored failures have all arisen under them."""
    for record in (each for own in lineages.values() for each in own.arms if each.key in reached):
        if all(p.stop <= options.replications for p in store.parts.pieces.get(record.key, ())):
            record.limits = options.timeout, options.memory_gb


def remove_replaced(
    lineages: Mapping[str, Lineage], finished: set[str], store: ReplicationStore
) -> None:
    """Let go of each arm for which a `finished` one now has at least as many replications."""
    designs = {record.design for lineage in lineages.values() for record in lineage.arms}
    for lineage in lineages.values():
        latest = {
            record.parameters: record.key for record in lineage.arms if record.key in finished
        }
        kept = []
        for record in lineage.arms:
            other = latest.get(record.parameters, record.key)
            if other != record.key and _replaces(other, record.key, store):
                store.remove(record.key)
            else:
                kept.append(record)
        lineage.arms = kept
    for design in designs - {each.design for own in lineages.values() for each in own.arms}:
        store.remove(design)


def _replaces(new: str, old: str, store: ReplicationStore) -> bool:
    # A shard is never skipped, even if its method always fails.
    failed = len(store.errors({new: sys.maxsize}).get(new, ()))
    return store.count(old) <= store.count(new) > failed
