"""Compiled code is made once, and is never older than its sources."""

import errno
import importlib
import re
import sys

import pytest
from in_process import working_in

KERNEL = """
import simstudy
from simstudy.numerics.compiled import compiled

@compiled
def half(x):
    return x / 2

def halved(data, alpha):
    return simstudy.Intervals(half(data[0]) - 1, half(data[0]) + 1)
"""
HEADER = "from simstudy.numerics.compiled import compiled\n"
SOURCES = {
    "outer": f"""{HEADER}
import constants
from middle import middle

@compiled
def outer(x):
    return middle(x) + constants.SHIFT + constants.TABLE[1:][0]
""",
    "middle": f"{HEADER}import inner\n@compiled\ndef middle(x):\n    return inner.inner(x)\n",
    "inner": f"{HEADER}@compiled\ndef inner(x, times=1):\n    return 2 * x * times\n",
    "constants": "import numpy\nSHIFT = 100.0\nTABLE = numpy.array([0.0, 1000.0])\n",
}


def import_outer(folder):
    with working_in(folder):
        sys.path.insert(0, str(folder))
        return importlib.import_module("outer").outer


@pytest.fixture
def sources(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(text)
    return tmp_path


def test_one_worker_compiles_the_run_says_so_and_the_next_run_does_not(project, capfd, monkeypatch):
    project.add_method("halved", KERNEL)
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    words = "methods=[halved]", "scenario.n=3,4,5,6", "workers=2"
    assert project.run(*words).stderr.count("Compiling") == 1
    assert len(re.findall(r"data saved.*halved\.half", capfd.readouterr().out)) == 1
    assert project.run(*words).stderr == ""
    printed = capfd.readouterr().out
    assert "data loaded" in printed
    assert "data saved" not in printed


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("inner", "2 * x", "3 * x", 1103),
        ("inner", "times=1", "times=4", 1108),
        ("constants", "100.0", "200.0", 1202),
        ("constants", "1000.0", "2000.0", 2102),
    ],
)
def test_an_edit_in_another_file_reaches_the_caller(sources, name, old, new, expected):
    assert import_outer(sources)(1.0) == 1102
    (sources / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    edited = import_outer(sources)
    assert edited(1.0) == expected
    assert len(list(sources.rglob("outer.outer*.nbi"))) <= 1
    again = import_outer(sources)
    assert again(1.0) == expected
    assert again.stats.cache_hits


def test_code_that_was_imported_before_an_edit_is_not_cached_as_the_new(sources):
    before = import_outer(sources)
    (sources / "outer.py").write_text(SOURCES["outer"].replace("middle(x) +", "middle(x) -"))
    assert before(1.0) == 1102
    assert import_outer(sources)(1.0) == 902


def test_code_is_compiled_on_a_full_drive(sources, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    outer = import_outer(sources)
    monkeypatch.setattr("os.replace", refuse)
    assert outer(1.0) == 1102


@pytest.mark.skipif(sys.platform == "win32", reason="has no flock")
def test_a_worker_compiles_on_a_drive_without_locks(project):
    unlocked = """
import errno
from unittest import mock

def unlocked(data, alpha):
    with mock.patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "No locks available")):
        return halved(data, alpha)
"""
    project.add_method("unlocked", KERNEL + unlocked)
    project.run("methods=[unlocked]", "replications=1", "workers=1", "output=a")
    assert project.summary("a")["failed"].item() == 0
