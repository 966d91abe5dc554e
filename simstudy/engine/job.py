"""What is sent to a worker, and how the worker turns it back into functions to call."""

import functools
import importlib.abc
import importlib.util
import io
import linecache
import pickle
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Literal

import cloudpickle

from simstudy.config.plan import Arm, Call, Source
from simstudy.contracts.streams import GLOBAL_GENERATOR, PYTHON_GENERATOR, seed_global_generators
from simstudy.engine.heartbeat import pulse
from simstudy.engine.outside_generators import is_outside, watch_module, watched_copy
from simstudy.errors import StudyError

# A scenario that draws different data from one seed, or the same data from different seeds.
Flaw = Literal["unsteady", "constant"]


@dataclass(frozen=True, eq=False)
class Job:
    """One design and some of its arms, each a method and a level."""

    scenario: Call
    seed: int
    stream_seed: int
    arms: list[tuple[Call, float]]
    share: bool
    flaw: Flaw | None

    @classmethod
    def of(cls, arms: Sequence[Arm], share: bool, flaw: Flaw | None = None) -> "Job":
        design, methods = arms[0].design, [(arm.method, arm.alpha) for arm in arms]
        return cls(design.scenario, design.seed, design.stream_seed, methods, share, flaw)


def pack_jobs(jobs: list[Job], sources: dict[str, Source], *, with_files: bool) -> bytes:
    """`jobs` with the user's modules as they were fingerprinted, and for a cluster their files.

    Editing a module during a run therefore changes nothing, even in a restarted worker.
    """
    buffer = io.BytesIO()
    pickle.dump(sources, buffer)
    try:
        _Pickler(buffer, with_files).dump(jobs)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        calls = (call for job in jobs for call in (job.scenario, *(arm[0] for arm in job.arms)))
        names = ", ".join(dict.fromkeys(call.name for call in calls))
        raise StudyError(f"cannot send {names} to a worker: {error}") from None
    return buffer.getvalue()


def unpack_jobs(payload: bytes) -> list[Job]:
    buffer = io.BytesIO(payload)
    _sources().update(pickle.load(buffer))
    if _SNAPSHOT not in sys.meta_path:
        sys.meta_path.insert(0, _SNAPSHOT)
    return pickle.load(buffer)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, with_files: bool) -> None:
        super().__init__(file)
        self.with_files = with_files

    def reducer_override(self, value: object) -> object:
        if value is GLOBAL_GENERATOR or value is PYTHON_GENERATOR:
            # A copy would give every worker the same numbers.
            return _global_generator, (value is GLOBAL_GENERATOR,)
        if is_outside(value):
            return watched_copy, (pickle.dumps(value),)
        if self.with_files and isinstance(value, Path) and value.is_file():
            return _write_local_copy, (value.name, value.read_bytes())
        return super().reducer_override(value)


def _global_generator(of_numpy: bool) -> object:
    return GLOBAL_GENERATOR if of_numpy else PYTHON_GENERATOR


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="simstudy-")


@functools.cache
def _write_local_copy(name: str, content: bytes) -> Path:
    path = Path(tempfile.mkdtemp(dir=_scratch().name), name)
    path.write_bytes(content)
    return path


@functools.cache
def _sources() -> dict[str, Source]:
    """The user's modules in this run."""
    return {}


class _Snapshot(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the user's modules from the text that came with the job."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (source := _sources().get(name)) is not None:
            file = Path(source.path)
            folders = [str(file.parent)] if file.stem == "__init__" else None
            return importlib.util.spec_from_file_location(
                name, file, loader=self, submodule_search_locations=folders
            )
        if any(other.startswith(f"{name}.") for other in _sources()):
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = _sources()[module.__name__]
        lines = importlib.util.decode_source(source.text).splitlines(keepends=True)
        linecache.cache[source.path] = (len(source.text), None, lines, source.path)
        # Constants that the module draws on import are then the same in every worker.
        seed_global_generators(0, module.__name__)
        with pulse.excuse(module.__name__):
            exec(compile(source.text, source.path, "exec", dont_inherit=True), module.__dict__)
        watch_module(module)


_SNAPSHOT = _Snapshot()
