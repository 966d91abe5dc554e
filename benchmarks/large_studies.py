"""Two large batched studies, from start to figure. Run with `python -m benchmarks.large_studies`.

Each runs in a process of its own, on every core. Memory is the peak of that process and its workers
together.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import scipy.special
import scipy.stats

import simstudy
from benchmarks.own_study import skewed, wald


@simstudy.batched
def binomial(rng, size, n=20, p=0.5):
    return simstudy.Draw(rng.binomial(n, p, size), p, known={"n": n})


def wald_limits(x, n, alpha):
    half = scipy.special.ndtri(1 - alpha / 2) * np.sqrt(x * (n - x) / n**3)
    return x / n - half, x / n + half


def wilson_limits(x, n, alpha):
    z = scipy.special.ndtri(1 - alpha / 2)
    centre, half = x + z**2 / 2, z * np.sqrt(x * (n - x) / n + z**2 / 4)
    return (centre - half) / (n + z**2), (centre + half) / (n + z**2)


def clopper_pearson_limits(x, n, alpha):
    lower = np.where(x == 0, 0, scipy.special.betaincinv(x, n - x + 1, alpha / 2))
    return lower, np.where(x == n, 1, scipy.special.betaincinv(x + 1, n - x, 1 - alpha / 2))


LIMITS = {"Wald": wald_limits, "Wilson": wilson_limits, "Clopper-Pearson": clopper_pearson_limits}


def as_method(limits):
    return simstudy.batched(
        lambda data, alpha, known_n: simstudy.Intervals(*limits(data, known_n, alpha))
    )


def run_binomial(folder: Path) -> None:
    grid = {"n": [10, 25, 50, 100], "p": np.linspace(0.001, 0.999, 500)}
    methods = {name: as_method(limits) for name, limits in LIMITS.items()}
    settings = {"replications": 2000, "independent_cells": True, "report": False}
    results = simstudy.run(binomial, methods, grid=grid, output=folder, **settings)
    simstudy.plot.save(simstudy.plot.coverage(results, x="p"), folder / "coverage.png")
    tails = []
    for (method, n), rows in results.summary.groupby(["method", "n"]):
        x, p = np.arange(n + 1)[:, None], rows["p"].to_numpy()
        lower, upper = LIMITS[method](x, n, 0.05)
        exact = (scipy.stats.binom.pmf(x, n, p) * ((lower <= p) & (p <= upper))).sum(axis=0)
        hits, law = np.rint(2000 * rows["coverage"]), scipy.stats.binom(2000, exact.clip(0, 1))
        tails += list(np.minimum(law.cdf(hits), law.sf(hits - 1)))
    if min(tails) < 0.001 / (2 * len(tails)):
        raise RuntimeError("a coverage disagrees with exact enumeration")


def run_wald(folder: Path) -> None:
    functions = simstudy.batched(skewed), simstudy.batched(wald)
    simstudy.run(*functions, replications=50_000_000, output=folder, report=False)


STUDIES = {
    "Wald, n = 30, 50 million replications": run_wald,
    "three binomial intervals, 2,000 cells of 2,000 replications, with a figure": run_binomial,
}


def measure(name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, "-m", __spec__.name, name, folder])
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.5)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, name)
        return f"{time.perf_counter() - began:.0f} s and {peak / 1e6:,.0f} MB"


if __name__ == "__main__":
    if sys.argv[1:]:
        STUDIES[sys.argv[1]](Path(sys.argv[2]))
    else:
        print("| study | result |\n|---|---|")
        for name in STUDIES:
            print(f"| {name} | {measure(name)} |", flush=True)
