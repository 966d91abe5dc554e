"""One replication again, in this process."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from simstudy.config.binding import Binder
from simstudy.config.catalogue import Catalogue
from simstudy.config.plan import Arm, other_values
from simstudy.config.registry import Registry
from simstudy.contracts.streams import GLOBAL_GENERATOR, shared_seed_of
from simstudy.engine.batches import make_replicator
from simstudy.engine.identity.arms import ArmFactory
from simstudy.engine.job import Job
from simstudy.engine.progress import note
from simstudy.engine.resume import earlier_keys
from simstudy.errors import StudyError
from simstudy.store.manifest import Manifest, StoredRow


@dataclass(frozen=True)
class Replay:
    """`shared_seed` is what the method received under that name."""

    data: Any
    truth: Any
    answer: Any
    shared_seed: int


def replay_arm(arm: Arm, replication: int) -> Replay:
    if replication < 0:
        raise StudyError(f"replication={replication}: replications are numbered from 0")
    replicator = make_replicator(Job.of([arm], share=False), memoryview(bytearray(64)).cast("q"))
    with threadpool_limits(1), _global_generators_restored():
        draw, answer = replicator.replay(replication)
        # Scoring is where a NaN limit comes to light.
        answer.tally([answer.score(draw.truth, arm.alpha)], arm.alpha)
    return Replay(
        draw.data, draw.truth, answer, shared_seed_of(replicator.first_seed + replication)
    )


def restore_arm(manifest: Manifest, row: StoredRow, config_dirs: Sequence[str]) -> Arm:
    """The arm of a stored row, with the code as it is now."""
    for config in (row.scenario_config, row.method_config):
        target = str(config.get("_target_"))
        if target.startswith("__main__") or "<" in target:
            raise StudyError(
                f"{target} lives only in the script or notebook that ran the study; "
                "call results.replay(row, replication) there"
            )
    binder = Binder(Registry(Catalogue.find(config_dirs)))
    scenario = binder.scenario(row.scenario, _relocate(row.scenario_config, row.scenario))
    method = binder.method(row.method, _relocate(row.method_config, row.method), [])
    lineage, cell = manifest.lineages[row.method], None
    if manifest.config.get("independent_cells"):
        cell = other_values(row.values, scenario)
    (arm,) = ArmFactory(lineage.parameters).make_arms(scenario, row.seed, [method], row.alpha, cell)
    if row.parameters not in earlier_keys(arm.parameters, lineage):
        raise StudyError(
            f"the parameters of '{row.method}' or its scenario cannot be restored from the "
            "folder; run the study from Python and call results.replay(row, replication)"
        )
    if not any(each.key == row.arm and arm.code.key in each.code for each in lineage.arms):
        note("The code has changed since this run; the replay uses it as it is now.")
    return arm


def _relocate(config: Any, label: str = "") -> Any:
    """`config` with simstudy's own functions where the registry now has them."""
    if isinstance(config, list):
        return [_relocate(item) for item in config]
    if not isinstance(config, dict):
        return config
    moved = {key: _relocate(value) for key, value in config.items()}
    if str(target := config.get("_target_")).startswith(("simstudy.methods", "simstudy.scenarios")):
        moved["_target_"] = _registered_target(str(target), label)
    return moved


def _registered_target(stored: str, label: str) -> str:
    """A label may be any text, so the function's own name is tried first."""
    *package, name = stored.split(".")
    group = {"scenarios": "scenario", "methods": "methods"}[package[1]] if label else "learner"
    targets = Catalogue.packaged().targets(group)
    # Two families may each have a function of one name.
    family = ".".join(package[: 3 if group == "methods" else 2])
    for target in targets.values():
        if target.startswith(family) and target.endswith(f".{name}"):
            return target
    return targets.get(label, stored)


@contextlib.contextmanager
def _global_generators_restored() -> Iterator[None]:
    numpy_state, python_state = GLOBAL_GENERATOR.get_state(), random.getstate()
    try:
        yield
    finally:
        GLOBAL_GENERATOR.set_state(numpy_state)
        random.setstate(python_state)
