"""A user's own study beside NumPy by hand, and what a cell of a sweep costs.

Run with `python -m benchmarks.own_study`. Times are CPU seconds of this process and its workers,
which are started before the clock is. Ours include storing to disk and summarising.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.stats
from threadpoolctl import threadpool_limits

import simstudy
from benchmarks.timing import count_cpu_seconds

ROUNDS, BLOCK = 3, 4096
Z = scipy.stats.norm.isf(0.025)


def skewed(rng, size=None, n=30):
    return simstudy.Draw(rng.lognormal(size=(size, n) if size else n), np.exp(0.5))


def wald(data):
    se = data.std(axis=-1, ddof=1) / data.shape[-1] ** 0.5
    return simstudy.Estimates(data.mean(axis=-1), se)


def two_samples(rng, size=None, n=30):
    shape = (size, n) if size else n
    return simstudy.Draw((rng.normal(size=shape), rng.normal(0, 2, shape)), 0.0)


def welch(data, alpha):
    test = scipy.stats.ttest_ind(*data, axis=-1, equal_var=False)
    return simstudy.Intervals(*test.confidence_interval(1 - alpha))


def wald_by_hand(rng):
    data = rng.lognormal(size=(BLOCK, 30))
    centre, half = data.mean(axis=1), Z * data.std(axis=1, ddof=1) / 30**0.5
    return np.abs(centre - np.exp(0.5)) <= half, 2 * half


def welch_by_hand(rng):
    samples = rng.normal(size=(BLOCK, 30)), rng.normal(0, 2, (BLOCK, 30))
    low, high = scipy.stats.ttest_ind(*samples, axis=1, equal_var=False).confidence_interval()
    return (low <= 0) & (high >= 0), high - low


def run_by_hand(block: Callable, replications: int) -> float:
    """In blocks that fit the cache, which is the fastest way to write it."""
    rng = np.random.default_rng(0)
    blocks = zip(*(block(rng) for _ in range(replications // BLOCK)), strict=True)
    covered, lengths = map(np.concatenate, blocks)
    np.median(lengths)
    return covered.mean()


def run_ours(scenario: Callable, method: Callable, replications: int, **settings) -> float:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"output": folder, "report": False, "workers": 1} | settings
        results = simstudy.run(scenario, method, replications=replications, **settings)
        return results.summary["coverage"].mean()


def time_in_turns(*calls: Callable[[], object]) -> list[float]:
    def time_call(call: Callable[[], object]) -> float:
        before = count_cpu_seconds()
        call()
        return count_cpu_seconds() - before

    rounds = [[time_call(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def compare(scenario: Callable, method: Callable, block: Callable, count: int) -> str:
    scenario, method, found = simstudy.batched(scenario), simstudy.batched(method), set()
    run_ours(scenario, method, 100)
    ours, hand = time_in_turns(
        lambda: found.add(run_ours(scenario, method, count)),
        lambda: found.add(run_by_hand(block, count)),
    )
    if max(found) - min(found) > 5 * (2 * 0.1 / count) ** 0.5:
        raise RuntimeError(f"the coverages differ: {found}")
    return f"{1e6 * ours / count:.2f} µs, by hand {1e6 * hand / count:.2f} µs: {ours / hand:.2f} x"


def rows() -> Iterator[tuple[str, str]]:
    yield "Wald, n = 30, batched", compare(skewed, wald, wald_by_hand, 1000 * BLOCK)
    yield "Welch, 2 x 30, batched", compare(two_samples, welch, welch_by_hand, 250 * BLOCK)

    batched_welch = simstudy.batched(welch)
    plain, half = time_in_turns(
        lambda: run_ours(two_samples, welch, 4000),
        lambda: run_ours(two_samples, batched_welch, 100_000),
    )
    plain, half = 1e6 * plain / 4000, 1e6 * half / 100_000
    yield (
        "Welch, only the method batched",
        f"{half:.1f} µs, unbatched {plain:.0f} µs: {plain / half:.0f} x faster",
    )

    many, one = time_in_turns(
        lambda: run_ours(skewed, wald, 100, grid={"seed": range(100), "n": range(10, 50)}),
        lambda: run_ours(skewed, wald, 400_000),
    )
    yield (
        "4,000 cells of 100 against one of 400,000",
        f"{many:.1f} s against {one:.1f} s: {many / one:.2f} x, {(many - one) / 4:.2f} ms a cell",
    )

    with tempfile.TemporaryDirectory() as folder:
        sweep = {"grid": {"seed": range(250), "n": range(10, 50)}, "output": folder}
        run_ours(skewed, wald, 100, **sweep)
        resumed, loaded = time_in_turns(
            lambda: run_ours(skewed, wald, 100, **sweep), lambda: simstudy.load(folder).summary
        )
        files = sum(path.is_file() for path in Path(folder).rglob("*"))
    yield "10,000 cells: resuming with nothing to do", f"{resumed:.1f} s"
    yield "10,000 cells: loading and summarising", f"{loaded:.1f} s"
    yield "10,000 cells: files", str(files)


if __name__ == "__main__":
    print("| study | result |\n|---|---|")
    with threadpool_limits(1):
        for row in rows():
            print(f"| {' | '.join(row)} |", flush=True)
