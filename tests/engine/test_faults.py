"""Real signals, crashes, hangs and a full disk."""

import contextlib
import os
import signal
import sys
import time

import pandas as pd
import psutil
import pytest

import simstudy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")

SLOW = "pause=0.002", "replications=2500", "workers=2"
UNRELIABLE = """
import ctypes, time
import simstudy

def unreliable(data, alpha, fault="none"):
    if data[0] > 2.2:
        if fault == "crash":
            ctypes.string_at(0)
        if fault == "hang":
            ctypes.PyDLL(None).sleep(1000)
    return simstudy.Intervals(-1.0, 1.0, estimate=data[0])
"""


def running(processes):
    _, alive = psutil.wait_procs(processes, timeout=0.1)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def assert_all_end(processes):
    for _ in range(100):
        if not running(processes):
            return
    left = running(processes)
    for process in left:
        process.kill()
    pytest.fail(f"left running: {left}")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_keeps_its_work_leaves_no_worker_and_resumes(project, how):
    process = project.start("run", "study=demo", "output=a", *SLOW, start_new_session=True)
    project.wait_for_parts("a", 4)
    workers = psutil.Process(process.pid).children(recursive=True)
    # A terminal sends Ctrl-C to the whole process group.
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    assert_all_end(workers)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    partial = simstudy.load(project.folder / "a")
    assert 20 < partial.summary["replications"][0] < 2500
    assert "z: the run is unfinished" in partial.check()

    done = partial.summary["replications"].sum() / 5000
    assert f"{done:.0%} is already done" in project.run("output=a", *SLOW).stderr
    project.run("output=b", "replications=2500")
    assert project.summary_text("a") == project.summary_text("b")


def test_a_worker_killed_from_outside_costs_nothing_and_edits_do_not_reach_it(project):
    project.run("output=b", "replications=2500")
    process = project.start("run", "study=demo", "output=a", *SLOW)
    project.wait_for_parts("a", 2)
    project.write("helper.py", "def half_width(n, alpha):\n    return 0.0\n")
    for child in psutil.Process(process.pid).children():
        if "popen_loky" in " ".join(child.cmdline()):
            child.kill()
    assert process.communicate()[1] == ""
    assert project.summary_text("a") == project.summary_text("b")


@pytest.mark.parametrize(("fault", "message"), [("crash", "SIGSEGV"), ("hang", "TimeoutError")])
def test_a_crash_or_hang_fails_only_that_method_on_that_replication(project, fault, message):
    project.add_method("unreliable", UNRELIABLE)
    words = "methods=[z,unreliable,noisy]", "timeout=2"
    project.run("output=calm", *words)
    assert message in project.run("output=rough", *words, f"fault={fault}").stderr
    calm, rough = (simstudy.load(project.folder / name) for name in ("calm", "rough"))
    doomed = calm.intervals(1).query("estimate > 2.2")["replication"]
    assert len(doomed) > 0
    assert list(rough.replications(1).dropna(subset="error")["replication"]) == list(doomed)
    pd.testing.assert_frame_equal(calm.summary.drop(1), rough.summary.drop(1), check_exact=True)
    if fault == "crash":
        assert "in unreliable" in rough.failures["traceback"].item()


def test_a_full_disk_leaves_the_store_readable(project):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    words = "replications=5000", "workers=1"
    error = project.run("output=a", *words, status=2, preexec_fn=limit_file_size).stderr
    assert "cannot write" in error
    assert simstudy.load(project.folder / "a").summary["replications"].min() >= 20
    project.run("output=a", *words)
    project.run("output=b", *words)
    assert project.summary_text("a") == project.summary_text("b")


def test_a_replication_too_large_for_memory_is_refused(project, monkeypatch):
    monkeypatch.setattr("simstudy.engine.guard.GIGABYTE", 2**28)
    words = "scenario=linear_prediction", "methods=[split]", "scenario.n=1e8", "memory_gb=1"
    assert "more memory than memory_gb" in project.run(*words, status=2).stderr
    assert not (project.folder / "results").exists()


def test_what_timed_out_is_tried_again_under_another_timeout(project):
    words = "methods=[z]", "pause=0.5", "replications=2", "output=a", "workers=1"
    project.run(*words, "timeout=0.1", status=1)
    project.run(*words)
    assert project.summary("a")["failed"].item() == 0


STARTER = """
import ctypes, subprocess, time
import simstudy

def starter(data, alpha, then="return"):
    pids = [subprocess.Popen(["sleep", "100"], start_new_session=own).pid for own in (False, True)]
    orphan = subprocess.check_output("sleep 100 > /dev/null & echo $!", shell=True, text=True)
    with open("pids", "w") as file:
        print(*pids, orphan, file=file)
    if then == "crash":
        # Long enough for the child that has a session of its own to be seen.
        time.sleep(2)
        ctypes.string_at(0)
    if then == "hang":
        ctypes.PyDLL(None).sleep(100)
    return simstudy.Intervals(-1.0, 1.0)
"""


def started_processes(project):
    path = project.folder / "pids"
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    found = []
    for pid in path.read_text().split():
        with contextlib.suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return found


@pytest.mark.parametrize("then", ["return", "crash", "hang"])
def test_a_methods_processes_end_with_the_run(project, then):
    project.add_method("starter", STARTER)
    words = "methods=[starter]", f"then={then}", "replications=1", "workers=1"
    project.run(*words, f"timeout={2 if then == 'hang' else 60}", status=int(then != "return"))
    assert_all_end(started_processes(project))


def test_a_worker_that_holds_the_interpreter_ends_with_its_parent_as_do_its_processes(project):
    project.add_method("starter", STARTER)
    (project.folder / "temporary").mkdir()
    words = "run", "study=demo", "methods=[starter]", "then=hang", "workers=1"
    process = project.start(*words, env={"TMPDIR": str(project.folder / "temporary")})
    started = started_processes(project)
    assert len(started) == 3
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert_all_end([*workers, *started])
    process.communicate()
    assert not list((project.folder / "temporary").iterdir())
