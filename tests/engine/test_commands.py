"""The commands, as a user types them."""

import subprocess
import sys

import pytest
import yaml

import simstudy


@pytest.mark.parametrize(
    ("word", "named"),
    [
        ("methods=[nosy]", "'noisy'"),
        ("scenario.m=1", "scenario.m"),
        ("alpha=1.5", "alpha=1.5"),
        ("scenario.n=abc", "scenario.n=abc"),
        ("methods=[split]", "takes Prediction data"),
    ],
)
def test_a_mistake_gets_one_line_and_no_folder(project, word, named):
    (line,) = project.run(word, status=2).stderr.splitlines()
    assert named in line
    assert not (project.folder / "results").exists()


def test_a_run_prints_its_table_and_where_the_results_are(project):
    printed = project.run("-m", "scenario.n=5,10").stdout
    (folder,) = (project.folder / "results").iterdir()
    assert printed.splitlines()[-1] == f"Results: results/{folder.name}"
    for coverage in project.summary(folder)["coverage"]:
        assert f"{coverage:.3f}" in printed
    assert yaml.safe_load((folder / "config.yaml").read_text())["sweep"] == {"scenario.n": [5, 10]}


def test_a_broken_method_ends_non_zero_after_the_rest_and_can_be_replayed(project):
    project.add_method("broken", "def broken(data, alpha):\n    return 1 / 0\n")
    assert "ZeroDivisionError" in project.run("methods=[broken,z]", "output=a", status=1).stderr
    assert list(project.summary("a")["replications"]) == [20, 200]
    assert "in broken" in project.command("replay", "a", status=1).stderr
    lower = simstudy.load(project.folder / "a").intervals(1)["lower"][7]
    assert repr(float(lower)) in project.command("replay", "a", "method=z", "replication=7").stdout


def test_config_dir_and_cfg(project, tmp_path_factory):
    elsewhere = type(project)(tmp_path_factory.mktemp("elsewhere"))
    words = "--config-dir", str(project.folder / "conf"), "width=3"
    config = yaml.safe_load(elsewhere.run(*words, "--cfg", "job").stdout)
    assert config["methods"]["noisy"] == {"_target_": "noisy.noisy", "width": 3}
    assert not list(elsewhere.folder.iterdir())
    elsewhere.run(*words, "output=a")
    assert elsewhere.summary("a")["length_median"][1] == pytest.approx(6)


def test_a_dry_run_lists_cells_and_cost_and_writes_nothing(project):
    printed = project.run("--dry-run", "scenario.n=5,123", "output=a").stdout
    assert all(part in printed for part in ("123", "Cells: 2.", "seconds", "MB"))
    assert not (project.folder / "a").exists()


def test_check_fails_on_unexpected_violations_and_on_missing_ones(project):
    project.run("output=a", "replications=4000", "width=0.3")
    assert "noisy: guarantee violated" in project.command("check", "a", status=1).stdout
    project.run("output=a", "replications=4000", "width=0.3", "expect=[{method:noisy}]")
    project.command("check", "a")
    project.run("output=b", "replications=4000", "expect=[{method:noisy}]")
    assert "expects a violation" in project.command("check", "b", status=1).stdout
    project.run("output=b", "replications=5", "expect=[{method:noisy}]")
    assert "inconclusive" in project.command("check", "b").stdout


def test_list_shows_own_and_packaged_names_without_importing_them(project):
    project.write("methods.py", "raise SystemExit('imported')")
    names = {line.split()[0] for line in project.command("list").stdout.splitlines() if line}
    assert {"demo", "z", "lasso_null", "split", "ridge"} <= names
    assert "width=1.0" in project.command("list", "noisy").stdout


def test_new_writes_a_project_that_runs_checks_and_tests(project):
    project.command("new", "paper")
    paper = type(project)(project.folder / "paper")
    paper.command("run", "study=mean_intervals", "output=a", "report=false")
    paper.command("check", "a")
    subprocess.run([sys.executable, "-P", "-m", "pytest", "-q"], cwd=paper.folder, check=True)
    assert "already exists" in project.command("new", "paper", status=2).stderr


def test_text_that_looks_like_a_formula_stays_text_in_the_summary(tmp_path):
    method = {"=1+1": lambda x, a: simstudy.Intervals(x - 1, x + 1)}
    study = {"replications": 5, "workers": 1, "output": tmp_path, "report": False}
    simstudy.run(lambda rng: simstudy.Draw(rng.normal(), 0.0), method, **study)
    assert ",'=1+1," in (tmp_path / "summary.csv").read_text()
