"""Changes that no fingerprint sees are refused, and nothing good is lost or recomputed."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDRegressor

import simstudy
from simstudy import Draw, Intervals

HEAD = "import os, subprocess, sys, time, simstudy\nimport numpy as np\nfrom pathlib import Path\n"
SOURCES = {
    "another program": (
        "def wide(data, alpha):\n"
        "    k = float(subprocess.check_output(['cat', 'k.txt']))\n"
        "    return simstudy.Intervals(data[0], data[0] + k)"
    ),
    "the environment": (
        "def wide(data, alpha): return simstudy.Intervals(0.0, float(os.environ['WIDTH']))"
    ),
    "a file read on import": (
        "K = float(np.loadtxt('k.txt'))\ndef wide(data, alpha): return simstudy.Intervals(0.0, K)"
    ),
    "a default path": (
        "def wide(data, alpha, path: Path = 'k.txt'):\n"
        "    return simstudy.Intervals(0.0, float(Path(path).read_text()))"
    ),
    "an installed helper": (
        "sys.path.append('site-packages')\nimport installed\n"
        "def wide(data, alpha): return simstudy.Intervals(0.0, installed.K)"
    ),
}


def stored(project, output="a"):
    return {path.name: path.read_bytes() for path in project.parts(output)}


@pytest.mark.parametrize("source", SOURCES)
def test_a_hidden_change_is_refused_even_if_vouched_for(project, monkeypatch, source):
    def set_width(width):
        project.write("k.txt", width)
        project.write("site-packages/installed.py", f"K = {width}")
        monkeypatch.setenv("WIDTH", width)

    project.add_method("wide", HEAD + SOURCES[source])
    words = "methods=[wide]", "output=a", "workers=1"
    set_width("1.0")
    project.run(*words, "replications=25")
    before = stored(project)
    set_width("2.00")
    for vouch in ([], ["vouch=all"]):
        error = project.run(*words, "replications=50", *vouch, status=2).stderr
        assert "method 'wide' gives another answer" in error
    assert stored(project) == before
    project.run(*words, "replications=50", "recompute=[wide]")
    assert project.summary("a")["length_mean"].item() == pytest.approx(2)
    assert len(pd.read_parquet(project.folder / "a/replications")) == 50


def test_extras_may_differ(project):
    source = "def timed(data, alpha): return simstudy.Intervals(0, 1, extras={'t': time.time()})"
    project.add_method("timed", HEAD + source)
    assert project.run("methods=[timed]", "output=a").stderr == ""
    assert (
        "50% is already done"
        in project.run("methods=[timed]", "output=a", "replications=400").stderr
    )


@pytest.mark.parametrize(
    "body",
    [
        "CALLS.append(0); return simstudy.Intervals(0.0, float(len(CALLS)))",
        "return simstudy.Intervals(0.0, np.random.default_rng().random())",
    ],
)
def test_a_method_that_does_not_repeat_itself_is_named(project, body):
    project.add_method("fickle", f"{HEAD}CALLS = []\ndef fickle(data, alpha): {body}")
    words = "methods=[z,fickle]", "output=a"
    error = project.run(*words).stderr
    assert "method 'fickle' does not repeat itself" in error
    assert "'z'" not in error
    assert "vouch=[fickle]" in project.run(*words, "replications=300", status=2).stderr
    project.run(*words, "replications=300", "vouch=[fickle]")
    assert list(project.summary("a")["replications"]) == [300, 300]


NUMBA_SCENARIO = """
import numba, numpy as np, simstudy

@numba.njit
def noise(seed):
    if seed:
        np.random.seed(seed)
    return np.random.normal()

noise(1)

def normal(rng):
    return simstudy.Draw(np.array([noise(0)]), 0.0, known={"sigma": 1.0})
"""


def test_numbas_generator_is_keyed_on_the_replication(project):
    project.write("scenarios.py", NUMBA_SCENARIO)
    project.run("methods=[z]", "output=a", "workers=1")
    assert "repeat" not in project.run("methods=[z]", "output=a", "replications=400").stderr
    project.run("methods=[z]", "output=b", "replications=400", "workers=2")
    a, b = (simstudy.load(project.folder / name).intervals(0)["estimate"] for name in "ab")
    assert a.nunique() == 400
    assert list(a) == list(b)


OWN_GENERATOR = """
import simstudy
STATE = [12345]

def normal(rng):
    STATE[0] = STATE[0] * 48271 % 2147483647
    return simstudy.Draw(np.array([VALUE]), 0.0, known={"sigma": 1.0})
"""


@pytest.mark.parametrize("value", ["STATE[0] / 2**31", "STATE[0] >> 20 & 1"])
def test_a_sequence_of_draws_that_recurs_stops_the_run(project, value):
    project.write("scenarios.py", "import numpy as np" + OWN_GENERATOR.replace("VALUE", value))
    words = "methods=[z]", "output=a", "workers=1"
    assert (
        "scenario 'normal' does not repeat itself" in project.run(*words, "replications=600").stderr
    )
    error = project.run(*words, "replications=1200", "vouch=all", status=2).stderr
    assert "draws the same sequence of data" in error


@pytest.mark.parametrize("chance", [0.5, 0.02])
def test_equal_discrete_draws_do_not(chance):
    def coin(rng):
        return Draw(np.random.default_rng().binomial(1, chance, 1), chance)

    results = simstudy.run(coin, lambda x, a: Intervals(x - 1, x), replications=3000, workers=2)
    assert results.summary["replications"].item() == 3000


def test_comments_and_new_functions_resume(project):
    project.run("output=a")
    before, methods = stored(project), project.folder / "methods.py"
    text = methods.read_text().replace("    time.sleep", '    """Docs."""\n    time.sleep')
    methods.write_text(f"# Mine.\n{text}\ndef another(data, alpha):\n    return None\n")
    assert "100% is already done" in project.run("output=a").stderr
    assert stored(project) == before


def test_a_real_edit_is_refused_until_vouched_for(project):
    project.run("output=a", "scenario.n=5,10")
    methods = project.folder / "methods.py"
    methods.write_text(
        methods.read_text()
        .replace("= 0.0):", "= 0.0, k=1):")
        .replace("known_sigma *", "k * known_sigma *")
    )
    error = project.run("output=a", "scenario.n=5,10", status=2).stderr
    assert "z in methods.py changed" in error
    assert "vouch=[z]" in error
    assert (
        "another answer"
        in project.run("output=a", "scenario.n=5,10", "vouch=z", "k=2", status=2).stderr
    )
    assert "100% is" in project.run("output=a", "scenario.n=5,10", "vouch=z").stderr
    assert "50% is" in project.run("output=a", "scenario.n=5,10", "replications=400").stderr
    (record,) = json.loads((project.folder / "a/manifest.json").read_text())["vouched"]
    assert (record["method"], record["changes"]) == ("z", ["the code of z in methods.py changed"])
    project.run("output=b", "scenario.n=5,10", "replications=400")
    assert project.summary_text("a") == project.summary_text("b")


RELEASED = {
    "selective": {"scenario": "lasso_null", "n": 30, "p": 5, "penalty": 0.8},
    "conformal": {"scenario": "heteroscedastic", "n": 40, "n_test": 10, "learner": "ridge"},
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_folder_goes_on_after_vouching(name, tmp_path, capsys):
    folder = tmp_path / "old"
    shutil.copytree(Path(__file__).parents[1] / "stored_runs/format_1_answers" / name, folder)
    old = simstudy.load(folder)
    example = old.example(0)
    study = RELEASED[name] | {"methods": old.methods, "alpha": 0.1, "replications": 12}
    with pytest.raises(simstudy.StudyError, match=r"upgraded from 0\.1\.0.*vouch="):
        simstudy.run(**study, output=folder)
    extended = simstudy.run(**study, output=folder, vouch="all", report=False)
    assert "50% is already done" in capsys.readouterr().err
    fresh = simstudy.run(**study).summary
    pd.testing.assert_frame_equal(extended.summary[fresh.columns], fresh, rtol=1e-9)
    np.testing.assert_equal(simstudy.load(folder).example(0), example)
    assert len(pd.read_parquet(folder / "replications")) == 12 * len(fresh)
    assert all(path.is_file() for path in (folder / "replications").iterdir())


def test_so_do_its_results_outside_its_last_command(tmp_path, capsys):
    folder = tmp_path / "old"
    shutil.copytree(Path(__file__).parents[1] / "stored_runs/format_1_answers/selective", folder)
    example = simstudy.load(folder).example(0)
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["rows"][0]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    study = RELEASED["selective"] | {"methods": ["naive"], "alpha": 0.1, "replications": 10}
    extended = simstudy.run(**study, output=folder, vouch="all", report=False)
    assert "50% is already done" in capsys.readouterr().err
    np.testing.assert_equal(extended.example(0)["data.y"], example["data.y"])


GREEDY = """
import os, simstudy
def greedy(data, alpha):
    if data[0] > 1.5 and os.environ.get("SCARCE"):
        raise MemoryError
    return simstudy.Intervals(data[0] - 1, data[0] + 1)
"""


def test_other_limits_redo_only_the_commands_own_failures(project, monkeypatch):
    project.add_method("greedy", GREEDY)
    monkeypatch.setenv("SCARCE", "1")
    project.run("methods=[greedy]", "output=a")
    failed, before = project.summary("a")["failed"].item(), stored(project)
    monkeypatch.delenv("SCARCE")
    project.run("methods=[z]", "output=a", "timeout=60")
    assert before.items() <= stored(project).items()
    assert "100% is" in project.run("methods=[greedy]", "output=a").stderr
    assert project.summary("a")["failed"].item() == failed > 0
    assert (
        f"{1 - failed / 200:.0%} is"
        in project.run("methods=[greedy]", "output=a", "timeout=60").stderr
    )
    project.run("methods=[greedy]", "output=b")
    assert project.summary_text("a") == project.summary_text("b")


def test_they_are_redone_though_the_first_attempt_is_interrupted(project, monkeypatch):
    def interrupt(*arguments):
        raise simstudy.StudyError("interrupted")

    project.add_method("greedy", GREEDY)
    words = "methods=[greedy]", "output=a", "workers=1"
    with monkeypatch.context() as patch:
        patch.setenv("SCARCE", "1")
        project.run(*words)
        patch.setattr("simstudy.engine.execute.Dispatcher.carry_out", interrupt)
        project.run(*words, "memory_gb=9", status=2)
    project.run(*words, "memory_gb=9")
    assert project.summary("a")["failed"].item() == 0


FROM_FILE = """
import simstudy
from pathlib import Path
def normal(rng, path: Path):
    return simstudy.Draw(rng.normal(size=3), float(path.read_text()), known={"sigma": 1.0})
"""


def test_a_sweep_keeps_inputs_of_one_name_in_several_folders_apart(project):
    project.write("scenarios.py", FROM_FILE)
    for site in "12":
        project.write(f"site{site}/data.txt", f"{site}.25")
    words = "methods=[z]", "output=a", "workers=1", "scenario.path=site1/data.txt"
    project.run(*words)
    both = *words[:-1], f"{words[-1]},site2/data.txt"
    assert "50% is" in project.run(*both).stderr
    assert "100% is" in project.run(*both).stderr
    results = simstudy.load(project.folder / "a")
    for row, truth in enumerate([1.25, 2.25]):
        assert list(results.intervals(row)["truth"]) == [truth] * 200
        assert not project.command("replay", "a", f"row={row}", "replication=0").stderr


def test_a_recompute_that_fails_or_is_shorter_loses_nothing(project):
    project.run("output=a", "scenario.n=5,10")
    whole, methods = project.summary_text("a"), project.folder / "methods.py"
    good = methods.read_text()
    methods.write_text(good.replace("half_width(len", "half_widht(len"))
    project.run("output=a", "scenario.n=5,10", "recompute=all", status=1)
    methods.write_text(good.replace("known_sigma *", "2 * known_sigma *"))
    project.run("output=a", "scenario.n=5,10", "methods=[z]", "recompute=z", "replications=30")
    project.run("output=a", "scenario.n=5", "methods=[z]")
    # Only the cell with n = 5 has been replaced.
    assert "methods.py changed" not in project.run("output=a", "scenario.n=5").stderr
    methods.write_text(good)
    assert "100% is" in project.run("output=a", "scenario.n=10,10").stderr
    assert project.summary_text("a").splitlines()[1:] == whole.splitlines()[3:]


def test_nor_does_one_in_a_shard(project):
    words, methods = ("output=a", "methods=[z]", "shard=2/2"), project.folder / "methods.py"
    project.run(*words)
    good = methods.read_text()
    methods.write_text(good.replace("half_width(len", "half_widht(len"))
    project.run(*words, "recompute=all")
    methods.write_text(good)
    assert "100% is" in project.run(*words).stderr


def test_the_report_stays_while_it_is_true(project):
    project.run("output=a", "methods=[z]", "report=true")
    page = (project.folder / "a/report.html").read_bytes()
    project.run("output=a", "methods=[z]")
    assert (project.folder / "a/report.html").read_bytes() == page


@pytest.mark.parametrize("content", [None, ""])
def test_parts_are_used_again_without_their_manifest(project, content):
    project.run("output=a")
    project.run("output=a", "recompute=[z]")
    whole, manifest = project.summary_text("a"), project.folder / "a/manifest.json"
    manifest.unlink() if content is None else manifest.write_text(content)
    remedy = project.command("check", "a", status=2).stderr
    helper = project.folder / "helper.py"
    good = helper.read_text()
    helper.write_text(good.replace("0.5", "0.50001"))
    assert "recompute=[z]" in project.run("output=a", status=2).stderr
    helper.write_text(good)
    assert "100% is" in project.run("output=a", "methods=[noisy]").stderr
    assert "100% is" in project.run("output=a").stderr
    assert project.summary_text("a") == whole
    assert "writes it anew" in remedy


def normal(rng):
    return Draw(rng.normal(size=3), 0.0)


def test_an_extra_that_is_not_a_number_is_named():
    results = simstudy.run(
        normal, lambda x, a: Intervals(0, 1, extras={"v": x[:2]}), replications=5
    )
    assert "'v' must be one number" in results.failures["message"].item()


def test_the_shared_seed_fits_any_library_and_does_not_repeat():
    def method(data, alpha, shared_seed):
        with warnings.catch_warnings(action="ignore"):
            SGDRegressor(random_state=shared_seed, max_iter=1).fit(data[:, None], data)
        return Intervals(shared_seed, 2.0**31)

    results = simstudy.run(normal, method, grid={"seed": [0, 1, 2**70]}, replications=20)
    assert not results.summary["failed"].any()
    seeds = [results.intervals(row)["lower"] for row in range(3)]
    assert list(seeds[0]) == list(range(20))
    assert len({*np.concatenate(seeds)}) == 60
    assert max(map(max, seeds)) < 2**31
    assert results.replay(1, 7).shared_seed == seeds[1][7]


def test_cells_can_have_their_own_random_numbers(project):
    words = "methods=[z]", "scenario.mean=0,1", "alpha=0.1,0.2", "independent_cells=true"
    project.run(*words, "output=a")
    results = simstudy.load(project.folder / "a")
    errors = [(own := results.intervals(row))["estimate"] - own["truth"] for row in range(4)]
    assert np.abs(np.corrcoef(errors) - np.eye(4)).max() < 4 / 200**0.5
    lower = repr(float(results.intervals(3)["lower"][7]))
    assert lower in project.command("replay", "a", "row=3", "replication=7").stdout
    assert "independent cells" in project.run(*words[:-1], "output=a", status=2).stderr
