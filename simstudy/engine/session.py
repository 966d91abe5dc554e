"""One run from start to end: plan, resume, compute."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from simstudy.config.options import Options
from simstudy.config.plan import Plan
from simstudy.config.planner import make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.engine.execute import Dispatcher
from simstudy.engine.identity.arms import ArmFactory
from simstudy.engine.pools import open_pool
from simstudy.engine.progress import note, progress_bar
from simstudy.engine.provenance import new_manifest
from simstudy.engine.resume import LIMITS, forget_limit_failures, planned_lineages, reconciled
from simstudy.engine.schedule import Schedule
from simstudy.store.files import Files, Folder, Memory
from simstudy.store.manifest import Manifest
from simstudy.store.output import earlier_run, lock_folder, replace_report
from simstudy.store.replications import ReplicationStore


@dataclass(frozen=True)
class Session:
    """A checked plan, and the workers that are waiting for it."""

    plan: Plan
    options: Options
    dispatcher: Dispatcher

    @contextlib.contextmanager
    def compute(self, output: Path | None, command: str | None) -> Iterator[tuple[Files, Manifest]]:
        """Compute what `output` lacks, and hold its lock. Without one, results stay in memory."""
        with contextlib.nullcontext(Memory()) if output is None else lock_folder(output) as files:
            manifest = self._resume(files, earlier_run(output) if output else None, command)
            schedule = Schedule(self.plan.arms_by_design(), ReplicationStore(files), self.options)
            if schedule.done:
                note(f"Resuming: {schedule.done / schedule.total:.0%} is already done.")
            with progress_bar() as report:
                self.dispatcher.carry_out(schedule, report)
            self.dispatcher.pool.close()
            reached = {progress.arm.key: progress for progress in schedule.arms}
            for row in manifest.rows:
                row.replications, row.skipped = reached[row.arm].goal, reached[row.arm].skipped
            manifest.save(files)
            yield files, manifest

    def _resume(self, files: Files, earlier: Manifest | None, command: str | None) -> Manifest:
        store = ReplicationStore(files)
        stored = earlier.lineages if earlier else {}
        planned = planned_lineages(self.plan)
        replaced = [label for label in planned if self.options.recomputes(label)]
        lineages, obsolete = reconciled(stored, planned, replaced)
        if obsolete:
            note(f"Deleting all stored results of {', '.join(replaced)}, in every cell.")
        for arm in obsolete:
            store.remove(arm)
        if earlier and any(earlier.config[key] != self.plan.config[key] for key in LIMITS):
            forget_limit_failures(store, lineages)
        manifest = new_manifest(self.plan, self.options, lineages, command)
        manifest.save(files)
        if earlier and isinstance(files, Folder):
            # These describe the earlier run, and must not pass for this one's.
            files.remove("summary.csv")
            replace_report(files, {})
        config = yaml.safe_dump(manifest.config, sort_keys=False, allow_unicode=True)
        files.write("config.yaml", config.encode())
        wanted = dict.fromkeys(row.arm for row in manifest.rows)
        for name in (name for arm in wanted for name in store.damaged(arm)):
            note(f"{name} is damaged and will be computed again.")
            files.remove(name)
        aside = [label for label, own in lineages.items() if not wanted.keys() >= set(own.arms)]
        if aside:
            note(f"Stored results of {', '.join(aside)} outside this run are kept, but not shown.")
        return manifest


@contextlib.contextmanager
def open_session(
    overrides: Mapping[str, Any], registry: Registry, *, bare_names: bool = False
) -> Iterator[Session]:
    request = make_request(overrides, registry, bare_names=bare_names)
    # The workers start while the plan is made.
    with contextlib.closing(open_pool(request.options)) as pool:
        plan = make_plan(request, registry, ArmFactory())
        dispatcher = Dispatcher(plan, pool, share=request.options.share)
        yield Session(plan, request.options, dispatcher)
