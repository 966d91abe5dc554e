"""Timeouts, the memory limit, and a machine that lacks something."""

import errno
import sys
import tempfile

import pytest

import simstudy
from simstudy.engine import guard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory and locks")

METHOD = """
import importlib, mmap, subprocess, sys, time
import numpy as np
import simstudy

kept = []

def {name}(data, alpha):
{body}
    return simstudy.Intervals(-1.0, 1.0)
"""
ONCE = "replications=1", "workers=1", "output=a"


def add(project, name, *lines):
    body = "\n".join(f"    {line}" for line in lines)
    project.add_method(name, METHOD.format(name=name, body=body))


@pytest.fixture
def small_gigabyte(monkeypatch):
    """256 MB, which is quicker to fill."""
    monkeypatch.setattr(guard, "GIGABYTE", 2**28, raising=False)


def fill(megabytes):
    return f"np.ones({megabytes} * 2**17)"


def failures(project):
    return list(simstudy.load(project.folder / "a").failures["message"])


@pytest.mark.parametrize(
    "step",
    [
        "from json import loads",
        "importlib.util.find_spec('no_such_module')",
        "importlib.reload(importlib.import_module('reloaded'))",
    ],
    ids=["import", "search", "reload"],
)
def test_a_timeout_stops_a_loop_that_imports(project, step):
    project.write("reloaded.py", "import time\ntime.sleep(0.01)\n")
    add(project, "loop", "end = time.time() + 60", f"while time.time() < end: {step}")
    project.run("methods=[loop]", "timeout=0.5", *ONCE, status=1)
    assert failures(project) == ["TimeoutError: no answer within timeout=0.5 seconds"]


@pytest.mark.parametrize("line", ["import slow", "importlib.import_module('slow')"])
def test_a_slow_first_import_is_not_a_hang(project, line):
    project.write("slow.py", "import time\ntime.sleep(1.5)\n")
    add(project, "late", line)
    project.run("methods=[late]", "timeout=1", *ONCE)


def test_compiling_is_not_a_hang_but_the_compiled_loop_is(project):
    source = """
        import time
        import numba, numba.extending

        def forever(): ...

        @numba.extending.overload(forever)
        def _slow_to_compile():
            time.sleep(1.5)
            def spin():
                x = 0.5
                while x > 0:
                    x = 3.9 * x * (1 - x)
                return x
            return spin

        def spinning(data, alpha):
            kernel = numba.njit(lambda: forever())
            kernel.compile(())
            open("compiled", "w").close()
            kernel()
    """
    project.add_method("spinning", source)
    project.run("methods=[spinning]", "timeout=1", *ONCE, status=1)
    assert (project.folder / "compiled").exists()
    assert failures(project)[0].startswith("TimeoutError")


def test_an_import_that_never_ends_is_stopped_too(project, monkeypatch):
    # A worker that is already running needs little time outside the method.
    project.run("methods=[z]", "replications=1", "workers=1")
    monkeypatch.setattr(guard, "SETUP_SECONDS", 2.0, raising=False)
    project.write("endless.py", "import time\ntime.sleep(60)\n")
    add(project, "late", "import endless")
    project.run("methods=[late]", "timeout=0.5", *ONCE, status=1)
    assert failures(project)[0].startswith("TimeoutError")


def test_a_slow_leak_fails_no_neighbour(project):
    add(project, "leaky", f"kept.append({fill(60)})")
    add(project, "tidy", fill(70))
    words = "methods=[leaky,tidy]", "memory_gb=1", "replications=20", "workers=1", "output=a"
    said = project.run(*words).stderr
    assert list(project.summary("a")["failed"]) == [0, 0]
    assert said.count("more and more memory") == 1


def fail_for_memory(project, leaked, needed):
    add(project, "leaky", f"kept.append({fill(leaked)})", "time.sleep(0.2)")
    add(project, "large", "time.sleep(0.2)", f"array = {fill(needed)}", "time.sleep(0.2)")
    project.run("methods=[leaky,large]", "memory_gb=1", *ONCE, status=1)
    return list(project.summary("a")["failed"])


def test_a_method_that_leaves_its_neighbour_no_memory_fails_alone(project):
    assert fail_for_memory(project, leaked=600, needed=500) == [1, 0]
    assert failures(project) == ["MemoryError: the worker used more than memory_gb=1"]


@pytest.mark.usefixtures("small_gigabyte")
def test_a_method_that_needs_too_much_by_itself_fails_alone(project):
    assert fail_for_memory(project, leaked=100, needed=280) == [0, 1]


def test_memory_that_is_only_reserved_does_not_count(project):
    reserve = "mmap.mmap(-1, 2**31, mmap.MAP_PRIVATE)[0] = 1"
    child = f"subprocess.run([sys.executable, '-c', 'import mmap; {reserve}'], check=True)"
    add(project, "reserving", reserve, child)
    project.run("methods=[reserving]", "memory_gb=1", *ONCE)


@pytest.mark.usefixtures("small_gigabyte")
def test_memory_that_a_child_process_uses_counts(project):
    program = "import time; kept = b'x' * 2**28; time.sleep(60)"
    add(project, "parent", f"subprocess.run([sys.executable, '-c', {program!r}])")
    project.run("methods=[parent]", "memory_gb=1", *ONCE, status=1)
    assert failures(project)[0].startswith("MemoryError")


@pytest.mark.usefixtures("small_gigabyte")
def test_memory_that_forked_children_share_counts_once(project):
    lines = "import multiprocessing", f"array = {fill(70)}"
    pool = "with multiprocessing.get_context('fork').Pool(3) as pool: pool.map(time.sleep, [0.7])"
    add(project, "forking", *lines, pool)
    project.run("methods=[forking]", "memory_gb=1", *ONCE)


def test_a_drive_without_locks_is_written_to_with_a_word_of_warning(project, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    assert "without locks" in project.run("output=a").stderr
    assert list(project.summary("a")["replications"]) == [200, 200]


def test_a_full_temporary_folder_gets_one_line(project, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    # Another environment needs new workers.
    monkeypatch.setenv("TMPDIR", str(project.folder))
    monkeypatch.setattr(tempfile, "mkdtemp", refuse)
    (line,) = project.run(status=2).stderr.splitlines()
    assert "No space left on device" in line
    assert "TMPDIR" in line


def test_a_greek_name_is_printed_under_a_western_code_page_and_nothing_needs_pgrep(project):
    name = "\N{GREEK SMALL LETTER BETA}"
    study = f"defaults:\n  - override /scenario: normal\nmethods:\n  {name}:\n    use: z\n"
    (project.folder / "conf/study/demo.yaml").write_text(study, encoding="utf-8")
    machine = {"PYTHONIOENCODING": "cp1252", "PATH": str(project.folder)}
    printed = project.run("replications=5", "workers=1", "report=false", "output=a", env=machine)
    assert "\\u03b2" in printed.stdout
    assert project.summary("a")["method"].item() == name
