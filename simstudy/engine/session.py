"""One run from start to end: plan, resume, compute."""

import contextlib
import dataclasses
import gc
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from simstudy.config.options import Options
from simstudy.config.plan import Arm, Plan
from simstudy.config.planner import make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.contracts.batches import batch_size_of
from simstudy.engine.execute import Dispatcher
from simstudy.engine.identity.arms import ArmFactory
from simstudy.engine.pools import open_pool
from simstudy.engine.progress import note, progress_bar
from simstudy.engine.provenance import new_manifest, record_vouching
from simstudy.engine.recheck import Difference, find_difference
from simstudy.engine.resume import (
    OTHER_STUDY,
    reconcile,
    remove_replaced,
    reopen_failures,
    settle_limits,
)
from simstudy.engine.schedule import Chunk, Schedule
from simstudy.errors import StudyError
from simstudy.store.files import Files, Memory
from simstudy.store.manifest import Manifest
from simstudy.store.output import earlier_run, lock_folder, save_run
from simstudy.store.replications import ReplicationStore

UNSTEADY = (
    "{} does not repeat itself: the same replication gave other numbers when it was done again, "
    "so results depend on the workers. It keeps state, or draws from a generator other than `rng`"
)
# A run is told of batches if it took this long, at less than this for each replication.
SLOW_RUN, SMALL_REPLICATION = 5.0, 0.001


class Session:
    """A checked plan, and the workers that are waiting for it.

    With `outer_progress` it is one stage of a longer job, which has the bar and keeps the workers.
    """

    def __init__(
        self,
        plan: Plan,
        options: Options,
        dispatcher: Dispatcher,
        outer_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.plan, self.options, self.dispatcher = plan, options, dispatcher
        self._computed, self._outer_progress = 0, outer_progress

    @contextlib.contextmanager
    def compute(self, output: Path | None, command: str | None) -> Iterator[tuple[Files, Manifest]]:
        """Compute what `output` lacks, and hold its lock. Without one, results stay in memory."""
        with contextlib.nullcontext(Memory()) if output is None else lock_folder(output) as files:
            store = ReplicationStore(files)
            with pause_collector():
                manifest, arms = self._resume(
                    store, earlier_run(output) if output else None, command
                )
            save_run(files, manifest)
            schedule = self._carry_out(arms, store)
            if not self._outer_progress:
                self.dispatcher.pool.close()
            reached = {progress.arm.key: progress for progress in schedule.arms}
            for row in manifest.rows:
                row.replications, row.skipped = reached[row.arm].goal, reached[row.arm].skipped
            finished = {key for key, progress in reached.items() if not progress.skipped}
            remove_replaced(manifest.lineages, finished, store)
            settle_limits(manifest.lineages, set(reached), store, self.options)
            if output is not None:
                save_run(files, manifest)
                store.merge({key for row in manifest.rows for key in (row.arm, row.design)})
            yield files, manifest

    def advice(self) -> list[str]:
        """What the last lines of the run should say of its speed."""
        arms, seconds = {row.arm for row in self.plan.rows}, self.dispatcher.worker_seconds
        calls = {
            call.name: call.function for arm in arms for call in (arm.design.scenario, arm.method)
        }
        plain = [name for name, function in calls.items() if not batch_size_of(function)]
        is_ours = any(
            str(getattr(calls[name], "__module__", "")).startswith("simstudy.") for name in plain
        )
        if is_ours or not plain or not SLOW_RUN < seconds < SMALL_REPLICATION * self._computed:
            return []
        return [
            f"These replications are small, so {' and '.join(sorted(plain)[:4])} would be many "
            "times faster with @simstudy.batched; see help(simstudy.batched)."
        ]

    def _resume(
        self, store: ReplicationStore, earlier: Manifest | None, command: str | None
    ) -> tuple[Manifest, list[Arm]]:
        """The manifest, and the arms under their stored keys. A refusal changes no result."""
        options, planned = self.options, dict.fromkeys(row.arm for row in self.plan.rows)
        lineages = earlier.lineages if earlier else {}
        for name in store.remove_damaged():
            note(f"{name} is damaged; what it held will be computed again.")
        found = reconcile(planned, lineages, store, options)
        reopen_failures(found.stored.values(), store, options)
        arms = [dataclasses.replace(arm, key=found.stored[arm].key) for arm in planned]
        for label, own in _by_label(arms).items():
            if reason := self._recheck_stored(own, store):
                found.changes.setdefault(label, []).append(reason)
        manifest = new_manifest(self.plan, options, found, command)
        manifest.vouched = [*(earlier.vouched if earlier else ()), *record_vouching(found.changes)]
        shown = {record.parameters for record in found.stored.values()}
        aside = [
            label
            for label, lineage in found.lineages.items()
            if any(each.parameters not in shown and store.count(each.key) for each in lineage.arms)
        ]
        if aside and not self._outer_progress:
            note(f"Stored results of {', '.join(aside)} outside this run are kept, but not shown.")
        return manifest, arms

    def _recheck_stored(self, arms: list[Arm], store: ReplicationStore) -> str | None:
        """Refuse one method's stored results if they come out otherwise, or say what is vouched."""
        stored, label = [arm for arm in arms if store.count(arm.key)], arms[0].method.name
        total = len(arms) * self.options.replications
        found = stored and find_difference(stored, total, store, self.dispatcher.compute)
        if not found:
            return None
        if self.dispatcher.flaw_of(found.arm) == "unsteady":
            # Discrete data may have come out twice alike by chance.
            found = found._replace(kind="unsteady")
        reason = self._describe(found)
        is_complete = (
            sum(min(store.count(arm.key), self.options.replications) for arm in arms) == total
        )
        if found.kind == "unsteady" and is_complete:
            note(f"Warning: {reason}.")
            return None
        if found.kind != "answer" and self.options.vouches_for(label):
            return reason
        vouch = "" if found.kind == "answer" else f"; to go on all the same, give vouch=[{label}]"
        raise StudyError(
            f"{OTHER_STUDY}: {reason}. Use another output, or replace them with "
            f"recompute=[{label}]{vouch}"
        )

    def _describe(self, found: Difference) -> str:
        scenario, method = found.arm.design.scenario.name, found.arm.method.name
        if self.dispatcher.flaw_of(found.arm) == "unsteady":
            return UNSTEADY.format(f"scenario '{scenario}'")
        if found.kind == "unsteady":
            return UNSTEADY.format(f"method '{method}'")
        what = "gives another answer" if found.kind == "answer" else "fails now or failed then"
        return self.dispatcher.locate(
            found.arm,
            f"method '{method}' {what} on replication {found.replication}, so something that it or "
            "its scenario reads has changed, such as a script, a file or an environment variable",
        )

    def _carry_out(self, arms: list[Arm], store: ReplicationStore) -> Schedule:
        by_design: dict[object, list[Arm]] = {}
        for arm in arms:
            by_design.setdefault(arm.design, []).append(arm)
        schedule = Schedule({own[0].design: own for own in by_design.values()}, store, self.options)
        if (before := schedule.done) and not self._outer_progress:
            note(f"Resuming: {schedule.done / schedule.total:.0%} is already done.")
        unchecked = {
            label: len(own) * self.options.replications
            for label, own in _by_label(arms).items()
            if not any(store.count(arm.key) for arm in own)
        }
        outer = self._outer_progress
        with contextlib.nullcontext(outer) if outer else progress_bar() as show_progress:

            def after_storing(chunks: list[Chunk]) -> None:
                show_progress(schedule.done, schedule.total)
                for progress in (each for chunk in chunks if unchecked for each in chunk.members):
                    arm, label = progress.arm, progress.arm.method.name
                    if label in unchecked and store.count(arm.key) > max(
                        progress.early_failures, 1
                    ):
                        self._warn_if_unsteady(arm, unchecked.pop(label), store)

            self.dispatcher.carry_out(schedule, after_storing)
        self._computed = schedule.done - before
        return schedule

    def _warn_if_unsteady(self, arm: Arm, total: int, store: ReplicationStore) -> None:
        # The other workers wait meanwhile, so the share is of one worker's replications.
        own = total // self.dispatcher.pool.size()
        if (found := find_difference([arm], own, store, self.dispatcher.compute)) is not None:
            store.add_warning(
                arm.key, found.replication, self._describe(found._replace(kind="unsteady"))
            )


def _by_label(arms: list[Arm]) -> dict[str, list[Arm]]:
    grouped: dict[str, list[Arm]] = {}
    for arm in arms:
        grouped.setdefault(arm.method.name, []).append(arm)
    return grouped


@contextlib.contextmanager
def pause_collector() -> Iterator[None]:
    """A large sweep is many small objects, which the garbage collector would walk over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def open_session(
    overrides: Mapping[str, object], registry: Registry, *, bare_names: bool = False
) -> Iterator[Session]:
    request = make_request(overrides, registry, bare_names=bare_names)
    # The workers start while the plan is made.
    with contextlib.closing(open_pool(request.options)) as pool:
        with pause_collector():
            plan = make_plan(request, registry, ArmFactory())
        yield Session(plan, request.options, Dispatcher(plan, pool, share=request.options.share))
