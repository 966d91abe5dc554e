"""A user's project in a temporary folder, and the command line run on it for real."""

import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from in_process import run_command

SCENARIOS = """
import simstudy
from simstudy.parameters import Size

def normal(rng, n: Size = 10, mean: float = 0.0):
    return simstudy.Draw(mean + rng.standard_normal(n), mean, known={"sigma": 1.0})
"""
HELPER = """
from statistics import NormalDist

def half_width(n, alpha):
    return NormalDist().inv_cdf(1 - alpha / 2) / n**0.5
"""
Z_METHOD = """
import time
import simstudy
from helper import half_width

def z(data, alpha, known_sigma, pause: float = 0.0):
    time.sleep(pause)
    half = known_sigma * half_width(len(data), alpha)
    return simstudy.Intervals(data.mean() - half, data.mean() + half, data.mean())
"""
NOISY_METHOD = """
import simstudy

def noisy(data, alpha, rng, width: float = 1.0):
    centre = data.mean() + rng.normal(scale=0.1)
    return simstudy.Intervals(centre - width, centre + width)
"""
STUDY = """
defaults:
  - override /scenario: normal
  - override /methods: [z, noisy]
replications: 200
report: false
"""


@dataclass
class Project:
    folder: Path

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))

    def add_method(self, name, source, module=None):
        self.write(f"{module or name}.py", source)
        self.write(f"conf/methods/{name}.yaml", f"{name}:\n  _target_: {module or name}.{name}\n")

    def start(self, *words, **options):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        # -P keeps the working directory off the path, as for the installed command.
        command = [sys.executable, "-P", "-m", "simstudy", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment |= options.pop("env", {})
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes, **options)

    def command(self, *words, status=0, fresh=False, **options):
        """In this process, unless a `fresh` interpreter or options of `Popen` are asked for."""
        if fresh or options:
            process = self.start(*words, **options)
            printed = process.communicate(timeout=240)
            done = subprocess.CompletedProcess(words, process.returncode, *printed)
        else:
            done = run_command(*words, folder=self.folder)
        assert done.returncode == status, done.stderr
        return done

    def run(self, *words, **options):
        return self.command("run", "study=demo", *words, **options)

    def summary_text(self, output):
        return (self.folder / output / "summary.csv").read_text()

    def summary(self, output):
        return pd.read_csv(self.folder / output / "summary.csv")

    def parts(self, output):
        return set((self.folder / output).glob("replications/0*[0-9a-f].parquet"))

    def wait_for_parts(self, output, count):
        deadline = time.monotonic() + 120
        while len(self.parts(output)) < count:
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.write("scenarios.py", SCENARIOS)
    project.write("helper.py", HELPER)
    project.write("conf/scenario/normal.yaml", "_target_: scenarios.normal\n")
    project.write("conf/study/demo.yaml", STUDY)
    project.add_method("z", Z_METHOD, module="methods")
    project.add_method("noisy", NOISY_METHOD)
    return project
