"""One worker process, watched so that a crash, a hang or a leak costs only the method at fault."""

import itertools
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import TypeVar

from simstudy.engine.heartbeat import COMPILING, IDLE, LEAK_SHARE, REPLICATION, SETTING_UP, SLOT
from simstudy.engine.processes.handle import release_worker, take_worker
from simstudy.engine.processes.serve import LEAKED, Start, Task
from simstudy.engine.progress import note
from simstudy.errors import StudyError

T = TypeVar("T")

# A replication and a slot.
Step = tuple[int, int]
# A task's result, and its error with the traceback if it raised one.
Reply = tuple[T, tuple[Exception, str] | None]

# These come from outside, so the replication is blamed only if it happens there again.
OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")
POLL_SECONDS = 0.05
GIGABYTE = 2**30
# Importing and compiling count towards the timeout only past this, in case they never end.
SETUP_SECONDS = 300.0

COMPILING_NOTE = "Compiling the numerical code that this study needs. "
NOTES = {
    1: COMPILING_NOTE + "Later runs reuse it.",
    -1: COMPILING_NOTE + "To keep it, set NUMBA_CACHE_DIR to a writable folder.",
    LEAKED: "A method or the scenario keeps more and more memory, so workers are being replaced.",
}


@dataclass
class _Blame:
    """What has gone wrong in the attempts at one task. `lost` holds the steps to leave out."""

    lost: dict[Step, str] = field(default_factory=dict)
    incidents: Counter[Step] = field(default_factory=Counter)
    suspects: dict[Step, Step] = field(default_factory=dict)

    def charge(self, step: Step, problem: str, *, is_certain: bool) -> None:
        """What may not be the step's own fault is held against it the second time."""
        self.incidents[step] += 1
        if step[1] != IDLE:
            if is_certain or self.incidents[step] > 1:
                self.lost[step] = problem
        elif is_certain or self.incidents[step] > 2:
            reason = problem.splitlines()[0].partition(": ")[2]
            raise StudyError(f"outside any method or scenario, {reason}")

    def charge_memory(self, held: dict[Step, int], problem: str, little: float) -> None:
        """`held` has the bytes in use as each step of the last replication began."""
        *_, step = held
        kept = {a: held[b] - held[a] for a, b in itertools.pairwise(held) if a[1] >= 0}
        suspect = max(kept, key=kept.__getitem__, default=step)
        if step in self.suspects:
            # It needs too much even without the method that was suspected.
            del self.lost[self.suspects.pop(step)]
        elif self.incidents[step] and step[1] != IDLE and kept.get(suspect, 0) > little:
            self.suspects[step], self.lost[suspect] = suspect, problem
            return
        self.charge(step, problem, is_certain=held[step] < little)


class Guard:
    """A worker for the length of one run. `said` holds the notes that the run has shown."""

    def __init__(self, timeout: float | None, memory_gb: float, said: dict[str, object]) -> None:
        self.timeout, self.memory_gb, self._said = timeout, memory_gb, said
        self._start, self._memory_bytes = Start.here(), int(memory_gb * GIGABYTE)
        self._lock = threading.Lock()
        self._is_busy = self._is_closed = False
        self._worker = take_worker(self._start, self._memory_bytes)

    def call(self, task: Callable[..., T], *arguments: object) -> T:
        """Run `task`, and again without each step that crashes or hangs, until it finishes."""
        with self._lock:
            if self._is_closed:
                raise CancelledError
            self._is_busy = True
        blame = _Blame()
        reply: Reply[T] | None
        try:
            while (reply := self._attempt(Task(task, arguments, blame.lost), blame)) is None:
                self._replace_worker()
        except BaseException:
            # It may be in the middle of the task.
            self._worker.kill()
            raise
        finally:
            with self._lock:
                self._is_busy = False
                if self._is_closed:
                    self._worker.close()
        result, failure = reply
        if failure is None:
            return result
        error, traceback = failure
        if not isinstance(error, StudyError):
            error.add_note(f"In the worker:\n{traceback}")
        raise error

    def close(self, *, keep_warm: bool = True) -> None:
        """An idle worker may wait for the next run. A busy one is killed."""
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
            if self._is_busy:
                self._worker.kill()
            elif keep_warm:
                release_worker(self._worker)
            else:
                self._worker.close()

    def _attempt(self, task: Task, blame: _Blame) -> Reply[T] | None:
        """The worker's reply, or None if it has died or must be stopped."""
        worker, beat = self._worker, self._worker.beat
        beat[REPLICATION], beat[SLOT] = 0, IDLE
        worker.send(task)
        try:
            return worker.connection.recv() if self._wait(blame) else None
        except (EOFError, OSError):
            code = worker.reap()
        step, cause = (beat[REPLICATION], beat[SLOT]), _name_exit(code)
        if code == LEAKED and step[1] == IDLE:
            self._say(NOTES[LEAKED])
        problem = f"Crash: the worker process died ({cause})\n{worker.read_crash_log()}"
        is_certain = step[1] != IDLE and not cause.startswith(OUTSIDE_SIGNALS)
        blame.charge(step, problem, is_certain=is_certain)
        return None

    def _wait(self, blame: _Blame) -> bool:
        """Whether a reply has come before any step broke a limit. EOFError if the worker died."""
        worker, clock, used = self._worker, _Clock(), 0
        held: dict[Step, int] = {}
        while not worker.connection.poll(POLL_SECONDS):
            if worker.has_died():
                raise EOFError
            before, used = used, worker.measure_memory()
            now = worker.beat.tolist()
            step = now[REPLICATION], now[SLOT]
            if step not in held or step != clock.step:
                earlier = [each for each in held if each[0] == step[0] and each != step]
                held = {each: held[each] for each in earlier} | {step: min(before or used, used)}
            if now[COMPILING]:
                self._say(NOTES[now[COMPILING]])
            if used > self._memory_bytes:
                problem = f"MemoryError: the worker used more than memory_gb={self.memory_gb:g}\n"
                blame.charge_memory(held, problem, LEAK_SHARE * self._memory_bytes)
                return False
            seconds = clock.advance(step, is_excused=bool(now[SETTING_UP]) or step[1] == IDLE)
            if self.timeout and seconds > self.timeout:
                problem = f"TimeoutError: no answer within timeout={self.timeout:g} seconds\n"
                blame.charge(step, problem, is_certain=True)
                return False
        if compiling := worker.beat[COMPILING]:
            self._say(NOTES[compiling])
        return True

    def _replace_worker(self) -> None:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            self._worker.close()
            self._worker = take_worker(self._start, self._memory_bytes, may_be_warm=False)

    def _say(self, message: str) -> None:
        # One call decides, as the guards of a run may all come here at the same moment.
        mine = object()
        if self._said.setdefault(message, mine) is mine:
            note(message)


class _Clock:
    """How long one step has taken, as seen at each poll."""

    def __init__(self) -> None:
        self.step: Step | None = None
        self._polled, self._was_excused = time.monotonic(), False
        self._counted = self._excused = 0.0

    def advance(self, step: Step, *, is_excused: bool) -> float:
        now = time.monotonic()
        # A longer gap means that the job was suspended, and its worker with it.
        gap = min(now - self._polled, 1.0)
        if step != self.step:
            self._counted = self._excused = 0.0
        elif (is_excused or self._was_excused) and self._excused < SETUP_SECONDS:
            self._excused += gap
        else:
            self._counted += gap
        self.step, self._polled, self._was_excused = step, now, is_excused
        return self._counted


def _name_exit(code: int | None) -> str:
    names = {-number: number.name for number in signal.Signals}
    return "for an unknown reason" if code is None else names.get(code, f"exit status {code}")
