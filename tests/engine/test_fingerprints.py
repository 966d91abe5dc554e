"""What the fingerprint of a study covers, and what it leaves alone."""

import sys
from pathlib import Path

import pytest
from in_process import working_in

from simstudy import StudyError
from simstudy.api import registry_of
from simstudy.config.planner import make_plan
from simstudy.config.request import make_request
from simstudy.engine.identity.arms import ArmFactory

MINE = '''
import functools
import math
import tools
from tools import scale as stretch

SHIFT = -1.0
ROOT = math.sqrt(2)
TABLE = {"a": 1}
TABLE["b"] = 2
RULES = []
UNUSED = 7

def rule(function):
    RULES.append(function)
    return function

@rule
def first_rule():
    return 3

def half(n):
    return ROOT / n

def other(data, alpha):
    return 4

def mine(data, alpha: float):
    """An interval."""
    from late import extra
    other = TABLE["b"] + len(RULES)
    return stretch(half(other) + SHIFT) + tools.offset() + extra()

if __name__ == "__main__":
    print(5)
'''
FILES = {
    "mine.py": MINE,
    "tools.py": "def scale(x): return 2 * x\ndef shrink(x): return x / 2\ndef offset(): return 6\n",
    "late.py": "def extra(): return 8\ndef spare(): return 9\n",
    "conf/methods/mine.yaml": "mine:\n  _target_: mine.mine\n",
}


def code_of(**study):
    registry = registry_of(None)
    return make_plan(make_request(study, registry), registry, ArmFactory()).rows[0].arm.code


def code_in(project, old="", new=""):
    assert any(old in text for text in FILES.values())
    for name, text in FILES.items():
        project.write(name, text.replace(old, new))
    with working_in(project.folder):
        return code_of(scenario="normal", methods=["mine"]).facts


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("An interval.", "A better one."),
        ("def half(n):", "# Half the width.\ndef half(n: int) -> float:\n    'Docs.'"),
        ("return ROOT / n", "return (\n        ROOT\n        / n\n    )"),
        ("UNUSED = 7", "import scipy\n@functools.cache\ndef added(): return scipy.stats"),
        ("return 4", "return 40"),
        ("print(5)", "print(50)"),
        ("x / 2", "x / 3"),
        ("return 9", "return 90"),
        ("\n", "\r\n"),
    ],
)
def test_what_the_method_cannot_reach_changes_nothing(project, old, new):
    assert code_in(project, old, new) == code_in(project)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("SHIFT = -1.0", "SHIFT = -2.0", "SHIFT in mine.py"),
        ("sqrt(2)", "sqrt(3)", "ROOT in mine.py"),
        ('TABLE["b"] = 2', 'TABLE["b"] = 3', "TABLE in mine.py"),
        ("return 3", "return 30", "first_rule in mine.py"),
        ("ROOT / n", "ROOT * n", "half in mine.py"),
        ("2 * x", "3 * x", "scale in tools.py"),
        ("import scale as", "import shrink as", "stretch in mine.py"),
        ("return 6", "return 60", "offset in tools.py"),
        ("return 8", "return 80", "extra in late.py"),
        ("UNUSED = 7", "tools.offset = lambda: 0", "tools in mine.py"),
        ("UNUSED = 7", "sorted([])", "a statement in mine.py"),
    ],
)
def test_what_it_can_reach_is_seen_and_named(project, old, new, named):
    before, after = code_in(project), code_in(project, old, new)
    assert any(named in name for name, _ in after.items() - before.items())


def test_a_module_that_is_searched_by_name_counts_whole(project):
    call = "tools.offset()", "getattr(tools, 'offset')()"
    before = code_in(project, *call)
    project.write("tools.py", FILES["tools.py"].replace("x / 2", "x / 3"))
    with working_in(project.folder):
        assert code_of(scenario="normal", methods=["mine"]).facts != before


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SHIFT", 5, r"mine\.SHIFT is 5 here but -1\.0 in its file"),
        ("ROOT", 1.5, r"mine\.ROOT is 1\.5 here but 1\.414"),
        ("half", lambda n: 0, r"mine\.half has been replaced"),
    ],
)
def test_a_value_assigned_to_a_module_is_refused(project, name, value, message):
    code_in(project)
    with working_in(project.folder):
        code_of(scenario="normal", methods=["mine"])
        sys.modules["mine"].UNUSED = 0
        code_of(scenario="normal", methods=["mine"])
        setattr(sys.modules["mine"], name, value)
        with pytest.raises(StudyError, match=message):
            code_of(scenario="normal", methods=["mine"])


def test_a_notebook_function_ignores_its_docstring_and_layout():
    def code(text):
        names = {"__name__": "__main__"}
        exec(f"import math\ndef method(data, alpha):\n{text}", names)
        return code_of(scenario="lasso_null", methods=[names["method"]])

    plain = code("  return math.fsum([1.0, 2] if data else None)")
    assert plain == code("  'Docs.'\n  return math.fsum(\n[1.0, 2]\n if data\n else None)")
    assert plain != code("  return math.fsum([1, 2] if data else None)")


def test_a_notebook_function_that_uses_a_ufunc_or_a_pattern_can_be_resumed():
    def code(function):
        names = {"__name__": "__main__"}
        head = f"import re\nfrom scipy.special import {function} as f\nWORD = re.compile('a')\n"
        exec(f"{head}def method(data, alpha): return f(data), WORD", names)
        return code_of(scenario="lasso_null", methods=[names["method"]])

    assert code("expit") == code("expit") != code("logit")


def test_an_array_that_its_own_module_fills_in_is_not_refused(project):
    filled = "import numpy as np\nA = np.ones((2, 2))\nnp.fill_diagonal(A, 2)\nSHIFT = np.sum(A)"
    before = code_in(project, "SHIFT = -1.0", filled)
    assert before != code_in(project, "SHIFT = -1.0", filled.replace("A, 2", "A, 3"))


def edit(monkeypatch, file, old, new):
    read = Path.read_bytes

    def read_edited(path):
        assert not path.match(file) or old in read(path)
        return read(path).replace(old, new) if path.match(file) else read(path)

    monkeypatch.setattr(Path, "read_bytes", read_edited)


SPLIT = {"scenario": "linear_prediction", "methods": ["split"]}


@pytest.mark.parametrize(
    "file", ["answers/tallies.py", "common/ranks.py", "contracts/streams.py", "engine/records.py"]
)
def test_an_edit_of_the_scoring_or_of_a_built_in_method_is_seen(file, monkeypatch):
    before = code_of(**SPLIT)
    edit(monkeypatch, file, b"    return ", b"    return not ")
    assert code_of(**SPLIT).key != before.key


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("answers/sets.py", b"\ndef ", b"\n# A comment.\ndef "),
        ("answers/bands.py", b"    return ", b"    return not "),
        ("survival/entries.py", b"    return ", b"    return not "),
    ],
)
def test_other_edits_of_simstudy_are_not(file, old, new, monkeypatch):
    before = code_of(**SPLIT)
    edit(monkeypatch, file, old, new)
    assert code_of(**SPLIT) == before


def test_libraries_count_if_the_run_uses_them():
    for study in (SPLIT, {"study": "lasso_null"}):
        facts = code_of(**study).facts
        assert {"the version of numba", "the version of llvmlite"} <= facts.keys()
        assert "the version of lightgbm" not in facts
    assert "the version of lightgbm" in code_of(**SPLIT | {"methods": ["cqr"]}).facts
    assert "the version of sklearn" in code_of(**SPLIT, learner="forest").facts
