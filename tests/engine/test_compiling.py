"""The first run after installing."""

import os
import subprocess
import sys

KERNEL = """
import simstudy
from simstudy.numerics.compiled import compiled

@compiled
def half(x):
    return x / 2

def halved(data, alpha):
    return simstudy.Intervals(half(data[0]) - 1, half(data[0]) + 1)
"""


def test_one_worker_compiles_the_run_says_so_and_the_next_run_does_not(project):
    project.add_method("halved", KERNEL)
    words = "run", "study=demo", "methods=[halved]", "scenario.n=3,4,5,6", "workers=2"
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1", "NUMBA_CACHE_DIR": "cache"}
    first, second = (
        subprocess.run(
            [sys.executable, "-m", "simstudy", *words],
            cwd=project.folder,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert (first.stdout.count("data saved"), first.stderr.count("Compiling")) == (1, 1)
    assert (second.stdout.count("data saved"), second.stderr) == (0, "")
