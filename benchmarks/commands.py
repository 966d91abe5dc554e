"""Whole commands: wall time and peak memory. Run with `python -m benchmarks.commands`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import simstudy

STUDY = "run", "study=lasso_null"
SWEEP = "scenario.n=range(100,200)", "scenario.p=range(20,30)"


@dataclass(frozen=True)
class Usage:
    """`megabytes` is the peak of the largest process, workers included."""

    seconds: float
    megabytes: float


def measured(*words: str, repeats: int = 1, **environment: str) -> Usage:
    """The median run by time, each in an empty folder."""
    usages = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "simstudy", *words],
                cwd=folder,
                env=os.environ | environment,
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            usages.append(Usage(time.perf_counter() - began, usage.ru_maxrss / 1024))
            if status:
                raise RuntimeError(f"simstudy {' '.join(words)} failed")
    return sorted(usages, key=lambda usage: usage.seconds)[repeats // 2]


def within(name: str, target: float, *words: str, repeats: int = 5) -> tuple[str, str, str, bool]:
    seconds = measured(*words, repeats=repeats).seconds
    return name, f"{seconds:.2f} s", f"{target:g} s", seconds <= target


def time_second_run() -> float:
    """The median of the runs after the first, each of which finds its workers waiting."""

    def skewed(rng: np.random.Generator) -> simstudy.Draw:
        return simstudy.Draw(rng.lognormal(size=30), np.exp(0.5))

    def wald(data: np.ndarray) -> simstudy.Estimates:
        return simstudy.Estimates(data.mean(), data.std(ddof=1) / np.sqrt(len(data)))

    _, *later = timeit.repeat(
        lambda: simstudy.run(skewed, wald, replications=100).summary, number=1, repeat=6
    )
    return statistics.median(later)


def rows() -> Iterator[tuple[str, str, str, bool]]:
    yield within("`--help`", 0.5, "--help")
    yield within("`list`", 0.5, "list")
    measured(*STUDY)
    yield within("`lasso_null`, 2000 replications, with figures", 5, *STUDY, "replications=2000")
    yield within("planning 1000 cells (`--cfg`)", 2, *STUDY, *SWEEP, "--cfg")

    with tempfile.TemporaryDirectory() as cache:
        quick = *STUDY, "report=false"
        cold, warm = (measured(*quick, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
    yield "compiling, on the first `lasso_null`", f"{cold - warm:.1f} s", "20 s", cold - warm <= 20

    long = *STUDY, "scenario.n=500", "scenario.p=50", "replications=200000", "report=false"
    one, two = (measured(*long, f"workers={workers}").seconds for workers in (1, 2))
    result = f"{one / two:.2f} x ({one:.1f} s, {two:.1f} s)"
    yield "two workers against one", result, "1.8 x", one / two >= 1.8

    counts = "replications=100000", "replications=1000000"
    few, many = (measured(*quick, count).megabytes for count in counts)
    result = f"{many / few:.2f} x ({few:.0f} MB, {many:.0f} MB)"
    yield "peak memory, a million replications against 100,000", result, "1.2 x", many <= 1.2 * few
    yield within("`reproduce`", 600, "reproduce", repeats=1)

    seconds = time_second_run()
    yield "a second `simstudy.run` of 100 replications", f"{seconds:.2f} s", "0.2 s", seconds <= 0.2


if __name__ == "__main__":
    print("| command | result | target | |\n|---|---|---|---|")
    for *cells, met in rows():
        print(f"| {' | '.join(cells)} | {'met' if met else 'MISSED'} |", flush=True)
