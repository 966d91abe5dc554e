"""Workers wait for the next run in the same process, and nothing of the last one reaches it."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import simstudy
from simstudy import Draw, Intervals
from simstudy.engine.processes.handle import close_workers

PROBE = """
import os, sys
import numpy as np
import simstudy
{setup}

def probe(data, alpha):
    return simstudy.Intervals(-1.0, 1.0, extras={{"pid": os.getpid(), "value": float({value})}})
"""
SCRIPT = """
import multiprocessing, os, sys
import simstudy

def run():
    method = lambda data, alpha: simstudy.Intervals(0.0, 1.0, extras={"pid": os.getpid()})
    results = simstudy.run(lambda rng: simstudy.Draw(0.0, 0.0), method, replications=1, workers=1)
    print(int(results.summary["pid"].item()), flush=True)

run()
if os.fork() == 0:
    run()
    sys.exit()
os.wait()
child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
child.start()
child.join()
run()
"""


def probe(project, value, setup="", *words):
    """The worker's process and the value that it finds, on one replication."""
    project.add_method("probe", PROBE.format(setup=setup, value=value))
    output = f"out{len(list(project.folder.glob('out*')))}"
    project.run("methods=[probe]", "replications=1", "workers=1", f"output={output}", *words)
    return tuple(project.summary(output).loc[0, ["pid", "value"]])


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """A folder of libraries, for workers only."""
    folder = tmp_path_factory.mktemp("environment") / "site-packages"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    return folder


def library(expression):
    return f"getattr(__import__('lib' + 'rary'), '{expression}')"


def normal(rng):
    return Draw(rng.standard_normal(3), 0.0)


def test_the_users_modules_are_loaded_afresh_in_the_same_worker(project):
    project.write("state.py", "calls = []\n")
    count = "state.calls.append(0) or len(state.calls)"
    pid, value = probe(project, count, "import state")
    assert value == 1
    assert probe(project, count, "import state", "timeout=50", "memory_gb=2") == (pid, 1)
    project.write("state.py", "calls = [0, 0]\n")
    assert probe(project, count, "import state") == (pid, 3)


def test_each_run_has_the_callers_folder_and_search_path(project, tmp_path_factory):
    other = type(project)(tmp_path_factory.mktemp("other"))
    for name in ("scenarios.py", "conf/scenario/normal.yaml"):
        other.write(name, (project.folder / name).read_text())
    other.write("conf/study/demo.yaml", "defaults:\n  - override /scenario: normal\nreport: false")
    found = []
    for number, each in enumerate((project, other)):
        each.write("hidden/constant.py", f"VALUE = {number}")
        each.write("number.txt", str(10 * number))
        value = "__import__('hidden.constant').constant.VALUE + np.loadtxt('number.txt')"
        found.append(probe(each, value))
    assert found == [(found[0][0], 0), (found[0][0], 11)]


def test_built_in_methods_leave_their_worker_warm():
    def report(data, alpha):
        return Intervals(0.0, 1.0, extras={"pid": os.getpid()})

    def run(scenario, methods):
        assert not simstudy.run(scenario, methods, replications=1, workers=1).summary.failed.any()

    def find_worker():
        return simstudy.run(normal, report, replications=1, workers=1).summary["pid"].item()

    # A worker from another test may be retired for what that test imported into it.
    close_workers()
    run("heteroscedastic", ["split", "cqr"])
    pid = find_worker()
    run("heteroscedastic", ["split", "cqr"])
    run("lasso_null", "polyhedral")
    assert find_worker() == pid


def test_a_library_stays_until_its_code_its_data_or_the_environment_change(
    project, installed, monkeypatch
):
    source = "import os\nVALUE = {} * int(open(__file__[:-2] + 'txt').read())\n"
    source += "VALUE += int(os.environ.get('SHIFT', 0))\n"
    (installed / "library.py").write_text(source.format(1))
    (installed / "library.txt").write_text("1")
    (installed / "__pycache__").mkdir()
    first = probe(project, library("VALUE"))
    assert first[1] == 1
    assert probe(project, library("VALUE")) == first
    (installed / "library.py").write_text(source.format(10))
    assert probe(project, library("VALUE"))[1] == 10
    (installed / "library.txt").write_text("2")
    assert probe(project, library("VALUE"))[1] == 20
    monkeypatch.setenv("SHIFT", "3")
    assert probe(project, library("VALUE"))[1] == 23
    project.write("library.py", "VALUE = -1")
    assert probe(project, library("VALUE"))[1] == -1


@pytest.mark.parametrize(
    ("change", "is_changed"),
    [
        ("np.seterr(under='raise')", "np.geterr()['under'] == 'raise'"),
        ("setattr(getcontext(), 'prec', 5)", "getcontext().prec == 5"),
        ("os.environ.update(LEFT_OVER='1')", "'LEFT_OVER' in os.environ"),
        ("setattr(np, 'euler_gamma', 0.5)", "np.euler_gamma == 0.5"),
        ("setattr(__import__('smtplib').SMTP, 'timeout', 1)", "hasattr(SMTP, 'timeout')"),
    ],
    ids=["setting", "precision", "variable", "constant", "class"],
)
def test_what_a_method_does_to_a_library_does_not_reach_the_next_run(project, change, is_changed):
    setup = "from decimal import getcontext; from smtplib import SMTP"
    assert probe(project, f"[{change}, {is_changed}][1]", setup)[1] == 1
    assert probe(project, is_changed, setup)[1] == 0


def test_a_module_of_the_users_that_a_library_imports_is_loaded_afresh(project, installed):
    (installed / "library.py").write_text("from settings import VALUE\n")
    for value in (1, 22):
        project.write("settings.py", f"VALUE = {value}")
        assert probe(project, library("VALUE"))[1] == value


def test_a_class_that_is_sent_by_value_keeps_no_state():
    class Tally:
        pass

    def method(data, alpha):
        Tally.calls = getattr(Tally, "calls", 0) + 1
        return Intervals(0.0, 1.0, extras={"calls": Tally.calls, "pid": os.getpid()})

    first, second = (simstudy.run(normal, method, replications=1, workers=1) for _ in range(2))
    assert first.summary[["calls", "pid"]].equals(second.summary[["calls", "pid"]])


def test_an_edited_config_is_composed_again(project):
    project.run("output=a", "replications=3", "methods=[noisy]")
    project.write("conf/methods/noisy.yaml", "noisy:\n  _target_: noisy.noisy\n  width: 4\n")
    project.run("output=b", "replications=3", "methods=[noisy]")
    assert project.summary("b")["length_median"].item() == pytest.approx(8)


def test_two_threads_run_studies_at_once(tmp_path):
    def run(number):
        def method(data, alpha):
            (tmp_path / str(number)).touch()
            while len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.01)
            return Intervals(0.0, float(number))

        results = simstudy.run(normal, method, replications=5, workers=1, timeout=120)
        return results.summary["length_median"].item()

    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, [1, 2])) == [1, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interrupt_ends_the_busy_worker_and_the_next_run_works(tmp_path):
    def stuck(data, alpha):
        (tmp_path / "pid").write_text(str(os.getpid()))
        (tmp_path / "began").touch()
        time.sleep(100)

    def interrupt():
        deadline = time.monotonic() + 120
        while not (tmp_path / "began").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            simstudy.run(normal, stuck, workers=1)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    results = simstudy.run(normal, lambda x, a: Intervals(-1.0, 1.0), replications=5, workers=1)
    assert results.summary["coverage"].item() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_caller_has_workers_of_its_own_and_all_end_with_their_callers(tmp_path):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")
    first, forked, pooled, last = map(int, done.stdout.split())
    assert first == last
    assert len({first, forked, pooled}) == 3
    for pid in (first, forked, pooled):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
