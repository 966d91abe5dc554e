"""The dask runner, on a real scheduler and worker processes on loopback."""

import concurrent.futures
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import simstudy
from simstudy.config.options import Options

distributed = pytest.importorskip("distributed")
start_local_cluster = pytest.importorskip("simstudy.engine.cluster").start_local_cluster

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


def test_a_run_outlives_four_workers_that_die_under_the_same_task(tmp_path):
    def waiting(data, alpha):
        (tmp_path / f"began-{os.getpid()}").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return simstudy.Intervals(-1.0, 1.0)

    def scenario(rng):
        return simstudy.Draw(0.0, 0.0)

    with (
        start_local_cluster(6) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        concurrent.futures.ThreadPoolExecutor(1) as thread,
    ):
        runner = {"use": "dask", "address": cluster.scheduler_address}
        run = thread.submit(simstudy.run, scenario, waiting, replications=1, runner=runner)
        try:
            for deaths in range(4):
                while len(list(tmp_path.glob("began-*"))) <= deaths and not run.done():
                    time.sleep(0.01)
                (busy,) = (address for address, tasks in client.processing().items() if tasks)
                # As the scheduler does when a worker's connection breaks.
                client.sync(cluster.scheduler.remove_worker, busy, stimulus_id="wall time")
        finally:
            (tmp_path / "go").touch()
        assert run.result(240).summary["coverage"].item() == 1
        assert len(client.nthreads()) == 2


def test_the_slurm_example_asks_for_the_memory_that_it_allows():
    page = (Path(__file__).parents[2] / "docs/running.md").read_text(encoding="utf-8")
    example = page[page.index("SLURMCluster(") :].partition("```")[0]
    cores, memory = map(int, re.search(r'cores=(\d+).*memory="(\d+)Gi?B"', example).groups())
    limit = re.search(r"memory_gb=([\d.]+)", example)
    assert cores * (float(limit[1]) if limit else Options().memory_gb) < memory
