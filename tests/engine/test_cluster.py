"""The dask runner, on a real scheduler and worker processes on loopback."""

import contextlib
import json
import subprocess
import sys
import time

import psutil
import pytest

distributed = pytest.importorskip("distributed")

LOOPBACK = "127.0.0.1"
FROM_FILE = """
from pathlib import Path
import simstudy

def from_file(rng, path: Path):
    # Beside the project's own copy lies conf/, and the run on the cluster must not read that one.
    assert (path.parent / "conf").exists() == (Path.cwd() / "conf").exists()
    mean = float(path.read_text())
    return simstudy.Draw(mean + rng.standard_normal(10), mean, known={"sigma": 1.0})
"""
CRASHING = """
import ctypes
import simstudy

def crashing(data, alpha):
    if data[0] > 5.8:
        ctypes.string_at(0)
    return simstudy.Intervals(0.0, 9.0)
"""


@pytest.fixture
def cluster(tmp_path_factory):
    """Its processes work in another folder, and cannot import the project."""
    folder = tmp_path_factory.mktemp("cluster")
    common = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
    common += ["--scheduler-file", "scheduler.json"]
    commands = [["scheduler", "--port", "0"], *2 * [["worker", "--nthreads", "1"]]]
    processes = [
        psutil.Popen(
            [sys.executable, "-m", "dask", *words, *common], cwd=folder, stderr=subprocess.DEVNULL
        )
        for words in commands
    ]
    try:
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            kill_tree(process)


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def test_a_cluster_that_loses_a_worker_and_the_project_files_gives_the_local_summary(
    project, cluster
):
    address, workers = cluster
    project.write("filed.py", FROM_FILE)
    project.write("conf/scenario/from_file.yaml", "_target_: filed.from_file\n")
    project.write("mean.txt", "3")
    project.add_method("crashing", CRASHING)
    words = "scenario=from_file", "scenario.path=mean.txt", "methods=[z,noisy,crashing]"
    words += ("replications=2500",)
    project.run("output=local", *words)
    assert project.summary("local")["failed"][2] > 0

    remote = "output=remote", "runner=dask", f"runner.address={address}", "pause=0.003"
    process = project.start("run", "study=demo", *words, *remote)
    project.wait_for_parts("remote", 6)
    for name in ("filed.py", "methods.py", "helper.py", "noisy.py", "crashing.py"):
        (project.folder / name).unlink()
    assert process.poll() is None
    kill_tree(workers[0])
    errors = process.communicate(timeout=240)[1]
    assert process.returncode == 0, errors
    assert project.summary_text("remote") == project.summary_text("local")
    time.sleep(0.5)
    assert not [c for c in workers[1].children(recursive=True) if "popen_loky" in str(c.cmdline())]


def test_a_local_cluster_listens_on_loopback_only(project):
    words = "run", "study=demo", "replications=600"
    process = project.start(*words, "output=dask", "runner=dask", "workers=2", "pause=0.005")
    project.wait_for_parts("dask", 1)
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    sockets = [socket for each in family for socket in each.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {LOOPBACK}
    assert process.communicate(timeout=240)[1] == ""
    project.command(*words, "output=local")
    assert project.summary_text("dask") == project.summary_text("local")
