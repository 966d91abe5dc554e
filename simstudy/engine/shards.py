"""Joining the folders of a job array into that of one run."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from simstudy.config.options import Options
from simstudy.engine.schedule import TRIAL
from simstudy.errors import StudyError
from simstudy.store.files import Folder
from simstudy.store.manifest import Manifest, read_manifest
from simstudy.store.output import earlier_run, lock_folder, save_run
from simstudy.store.replications import ReplicationStore


class _Shard:
    def __init__(self, path: Path) -> None:
        self.path, self.store = path, ReplicationStore(Folder(path))
        self.manifest = manifest = read_manifest(self.store.files, path)
        if not manifest.config.get("shard"):
            raise StudyError(f"{path} is not a shard: it was run without shard=I/N")
        self.options = Options(**{key: manifest.config[key] for key in ("shard", "replications")})
        self.number, self.of = map(int, str(self.options.shard).split("/"))
        records = {each.key: each for own in manifest.lineages.values() for each in own.arms}
        self.codes = [records[row.arm].code[-1] for row in manifest.rows]

    def shares(self) -> dict[str, range]:
        designs: dict[str, int] = {}
        for row in self.manifest.rows:
            designs.setdefault(row.design.partition("-")[0], len(designs))
        return {
            row.arm: self.options.share_of(designs[row.design.partition("-")[0]])
            for row in self.manifest.rows
        }

    def differs_from(self, other: "_Shard") -> str | None:
        if self.of != other.of:
            return f"it is one of {self.of} shards, not of {other.of}"
        if self.options.replications != other.options.replications:
            return "it has another number of replications"
        if self.manifest.config_fingerprint != other.manifest.config_fingerprint:
            return "its cells, methods, parameters or seed differ"
        return "its code, libraries or input files differ" if self.codes != other.codes else None


@contextlib.contextmanager
def merge_shards(folders: Sequence[Path], output: Path) -> Iterator[tuple[Folder, Manifest]]:
    """Copy the shards' replications into `output`, and hold its lock. The shards are only read."""
    shards = sorted(map(_Shard, folders), key=lambda shard: shard.number)
    _require_whole(shards)
    manifest = shards[0].manifest.model_copy(deep=True)
    manifest.config |= {"shard": None, "output": str(output)}
    manifest.vouched = [each for shard in shards for each in shard.manifest.vouched]
    keys = {row.arm for row in manifest.rows}
    for lineage in manifest.lineages.values():
        lineage.arms = [record for record in lineage.arms if record.key in keys]
    earlier = earlier_run(output)
    if earlier and (earlier.config.get("shard") or earlier.lineages != manifest.lineages):
        raise StudyError(f"output={output} holds other results; choose a new folder")
    with lock_folder(output) as folder:
        store = ReplicationStore(folder)
        for shard in shards:
            pairs = list(zip(shard.manifest.rows, manifest.rows, strict=True))
            names = {own.arm: row.arm for own, row in pairs} | {
                own.design: row.design for own, row in pairs
            }
            store.copy_from(shard.store, shard.shares(), names)
        trial = min(TRIAL, shards[0].options.replications)
        errors = store.errors(dict.fromkeys(keys, trial))
        for row in manifest.rows:
            if len(errors.get(row.arm, ())) == trial:
                row.replications, row.skipped = trial, True
        save_run(folder, manifest)
        store.merge({key for row in manifest.rows for key in (row.arm, row.design)})
        yield folder, manifest


def _require_whole(shards: list[_Shard]) -> None:
    if not shards:
        raise StudyError(
            "name the shards' folders, as in: simstudy merge parts/* output=results/mine"
        )
    # The odd one out is named, even if it comes first.
    usual = max(shards, key=lambda one: sum(not one.differs_from(other) for other in shards))
    seen: dict[int, Path] = {}
    for shard in shards:
        if reason := shard.differs_from(usual):
            raise StudyError(f"{shard.path} is not of the same run as {usual.path}: {reason}")
        if shard.number in seen:
            raise StudyError(
                f"shard {shard.number} is given twice: {seen[shard.number]} and {shard.path}"
            )
        seen[shard.number] = shard.path
    if missing := [str(number) for number in range(1, usual.of + 1) if number not in seen]:
        raise StudyError(f"missing from the {usual.of} shards: {', '.join(missing)}")
    for shard in shards:
        if any(shard.store.missing(arm, share) for arm, share in shard.shares().items()):
            raise StudyError(
                f"shard {shard.number} in {shard.path} is unfinished; run it again to resume"
            )
