"""The folder that a run writes to: choosing it, locking it and replacing its report."""

import contextlib
import errno
import itertools
import json
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import yaml
from filelock import FileLock, Timeout

from simstudy.errors import StudyError
from simstudy.store.files import UNFINISHED, Files, Folder
from simstudy.store.manifest import NAME, STAGES, Manifest, read_manifest
from simstudy.store.parts import encode, holds_parts

DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
LOCK = ".simstudy.lock"
# What some network drives answer when they are asked for a lock.
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
# What a file manager, or a run that was killed at its very start, leaves in an empty folder.
IGNORED = {LOCK, NAME + UNFINISHED, ".DS_Store"}
# The report's files are listed, so that they can be replaced without touching the user's own.
LISTING = ".report-files.json"
# The listing may come from someone else, and must not name anything else for deletion.
REPORT_FILE = re.compile(r"report\.html|(figures|tables)/\w[\w.-]*")


def new_folder(name: str) -> Path:
    """A folder under results/ that no other run has."""
    stem = "-".join([re.sub(r"[^\w-]", "_", name), time.strftime("%Y%m%d-%H%M%S")])
    for attempt in itertools.count(1):
        path = Path("results", stem if attempt == 1 else f"{stem}-{attempt}")
        with contextlib.suppress(FileExistsError), _writing(path):
            path.mkdir(parents=True)
            break
    return path


def earlier_run(path: Path) -> Manifest | None:
    """The manifest in `path`, None if it is new or has lost it, and an error if it is not ours."""
    if path.exists() and not path.is_dir():
        raise StudyError(f"output={path} is a file, not a folder")
    if not path.exists() or {entry.name for entry in path.iterdir()} <= {*IGNORED, STAGES}:
        return None
    folder = Folder(path)
    if holds_parts(folder) and not _is_json(path / NAME):
        # The names of the stored arms say enough to use them again.
        return None
    if not (path / NAME).exists():
        raise StudyError(f"output={path} holds files that simstudy did not write; choose another")
    return read_manifest(folder, path)


def _is_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return True


@contextlib.contextmanager
def lock_folder(path: Path) -> Iterator[Folder]:
    """The system drops the lock when its process ends, however it ends."""
    earlier_run(path)
    lock = FileLock(path / LOCK, blocking=False)
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise StudyError(f"another run is writing to {path}") from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in NO_LOCKS:
                raise
            message = f"{path} is on a drive without locks, so let only one run write to it."
            print(message, file=sys.stderr)
    try:
        yield Folder(path)
    finally:
        lock.release()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_dir():
            raise
        raise StudyError(f"cannot write to {path}: {error.strerror}") from None


def require_report_folder(path: Path) -> None:
    """Refuse a folder for a report alone, unless it is new, empty or that of such a report."""
    if path.exists() and not path.is_dir():
        raise StudyError(f"output={path} is a file, not a folder")
    names = {entry.name for entry in path.glob("*")} - IGNORED
    if names and (LISTING not in names or NAME in names):
        raise StudyError(f"output={path} holds other files than a report; choose another")


def replace_report(folder: Folder, contents: Mapping[str, bytes]) -> None:
    """Write `contents` by name, and then delete what only an earlier report had."""
    earlier: list[str] = []
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        earlier = list(filter(REPORT_FILE.fullmatch, json.loads(folder.read(LISTING))))
    folder.write(LISTING, json.dumps([*earlier, *contents]).encode())
    for name, content in contents.items():
        folder.write(name, content)
    for name in earlier:
        path = folder.path / name
        is_linked = (folder.path / name.partition("/")[0]).is_symlink()
        if name not in contents and not is_linked and not path.is_dir():
            folder.remove(name)
    folder.write(LISTING, json.dumps(list(contents)).encode())


def save_run(files: Files, manifest: Manifest) -> None:
    """Write the manifest, and what other programs need to tell which cell a replication is of."""
    manifest.save(files)
    config = yaml.dump(manifest.config, None, DUMPER, sort_keys=False, allow_unicode=True)
    files.write("config.yaml", config.encode())
    rows = manifest.rows
    keys = dict.fromkeys(key for row in rows for key in row.values)
    cells = {key: _as_column([row.values.get(key) for row in rows]) for key in keys}
    for name in ("scenario", "method", "alpha", "arm", "replications"):
        cells[name] = _as_column([getattr(row, name) for row in rows])
    files.write("cells.parquet", encode(pa.table(cells)))


def _as_column(values: list[object]) -> pa.Array:
    """Text, if a swept key has values of several kinds."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else str(value) for value in values])
