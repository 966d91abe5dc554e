"""Only what is missing is computed, and results of different things never mix."""

import json
import threading

import pytest

import simstudy
from simstudy import Draw, Intervals, StudyError


def test_an_extended_run_equals_a_fresh_one(project):
    project.run("output=a", "methods=[z]", "replications=50")
    larger = "scenario.n=10,20", "replications=300"
    assert "Resuming" in project.run("output=a", *larger).stderr
    project.run("output=b", *larger, "workers=1")
    assert project.summary_text("a") == project.summary_text("b")
    extended = project.parts("a")

    project.run("output=a", "methods=[z]", "replications=30")
    project.run("output=c", "methods=[z]", "replications=30")
    assert project.summary_text("a") == project.summary_text("c")
    assert project.parts("a") == extended


def test_an_edited_helper_is_named_and_only_its_method_is_recomputed(project):
    project.run("output=a")
    old, before = project.summary_text("a"), project.parts("a")
    helper = project.folder / "helper.py"
    helper.write_text(helper.read_text().replace("n**0.5", "n**0.4"))
    error = project.run("output=a", status=2).stderr
    assert "helper.py changed" in error
    assert "recompute=[z]" in error
    assert (project.summary_text("a"), project.parts("a")) == (old, before)

    project.run("output=a", "recompute=[z]")
    project.run("output=b")
    assert project.summary_text("a") == project.summary_text("b") != old
    assert len(before & project.parts("a")) == 1


def test_a_changed_parameter_or_seed_is_named(project):
    project.run("output=a", "methods=[noisy]")
    for words, message in (
        (["seed=1"], "seed changed from 0 to 1"),
        (["seed=1", "methods=[z]"], "seed changed from 0 to 1"),
        (["scenario.n=11"], "scenario.n changed from 10 to 11"),
        (["width=2"], "methods.noisy.width changed from 1 to 2"),
    ):
        assert message in project.run("output=a", *words, status=2).stderr


def test_a_changed_input_file_is_named(tmp_path):
    def scenario(rng, path):
        return Draw(rng.normal(), len(open(path).read()))  # noqa: PTH123

    (tmp_path / "input.txt").write_text("one")
    study = {"path": str(tmp_path / "input.txt"), "output": tmp_path / "out", "report": False}
    simstudy.run(scenario, lambda x, a: Intervals(x, 9), replications=5, workers=1, **study)
    (tmp_path / "input.txt").write_text("two")
    with pytest.raises(StudyError, match=r"the content of input\.txt \(scenario\.path\) changed"):
        simstudy.run(scenario, lambda x, a: Intervals(x, 9), replications=5, workers=1, **study)


def notebook_method(width):
    def method(data, alpha):
        return Intervals(data - width, data + width)

    return method


def test_a_notebook_function_is_known_by_its_code_and_captured_values(tmp_path):
    study = {"output": tmp_path, "report": False, "workers": 1, "replications": 30}

    def run(method):
        return simstudy.run(lambda rng: Draw(rng.normal(), 0.0), {"m": method}, **study)

    run(notebook_method(1.0))
    assert run(notebook_method(1.0)).summary["length_median"].item() == pytest.approx(2)
    for other in (notebook_method(2.0), lambda data, alpha: Intervals(data - 1.0, data + 1.0)):
        with pytest.raises(StudyError, match="the function of method 'm' changed"):
            run(other)


class Opaque:
    """Can be sent to a worker, but holds something that has no fingerprint."""

    def __init__(self):
        self.lock = threading.Lock()

    def __reduce_ex__(self, protocol):
        return (Opaque, ()) if protocol > 4 else (Opaque, (), {"lock": self.lock})


def test_what_cannot_be_fingerprinted_runs_but_does_not_resume(tmp_path):
    opaque = Opaque()

    def method(data, alpha):
        with opaque.lock:
            return Intervals(data - 1, data + 1)

    study = {"output": tmp_path, "report": False, "workers": 1, "replications": 30}
    assert simstudy.run(lambda rng: Draw(rng.normal(), 0.0), method, **study).summary.size
    with pytest.raises(StudyError, match="cannot be fingerprinted"):
        simstudy.run(lambda rng: Draw(rng.normal(), 0.0), method, **study)


def test_a_damaged_part_is_named_and_recomputed(project):
    project.run("output=a")
    whole, part = project.summary_text("a"), max(project.parts("a"))
    content = bytearray(part.read_bytes())
    content[len(content) // 3] ^= 1
    part.write_bytes(content)
    assert f"{part.name} is damaged" in project.command("check", "a", status=2).stderr
    assert f"{part.name} is damaged" in project.run("output=a").stderr
    assert project.summary_text("a") == whole


def test_a_folder_that_is_not_ours_is_left_alone(project):
    project.write("thesis/summary.csv", "mine")
    project.write("site/manifest.json", '{"name": "another program"}')
    for folder in ("thesis", "site"):
        assert folder in project.run(f"output={folder}", status=2).stderr
        assert len(list((project.folder / folder).iterdir())) == 1


def test_two_runs_cannot_share_a_folder(project):
    first = project.start("run", "study=demo", "output=a", "pause=0.05", "replications=100000")
    try:
        project.wait_for_parts("a", 1)
        assert "another run is writing" in project.run("output=a", status=2).stderr
    finally:
        first.terminate()
        first.communicate()


def test_opening_a_folder_runs_and_resolves_nothing(project, monkeypatch):
    monkeypatch.setenv("SIMSTUDY_TEST_SECRET", "hunter2")
    project.run("output=a", "methods=[z]", "replications=2000")
    path = project.folder / "a/manifest.json"
    assert "hunter2" not in path.read_text()
    trap = "${oc.env:SIMSTUDY_TEST_SECRET}"
    manifest = json.loads(path.read_text().replace("methods.z", "trap.z"))
    manifest["config"]["about"] = trap
    path.write_text(json.dumps(manifest))
    project.write("trap.py", "open('sprung', 'w')")
    project.write("a/trap.py", "open('sprung', 'w')")
    project.command("check", "a")
    project.command("report", "a")
    assert not (project.folder / "sprung").exists()
    assert "hunter2" not in (project.folder / "a/report.html").read_text()

    manifest["rows"][0]["arm"] = "../../elsewhere"
    path.write_text(json.dumps(manifest))
    with pytest.raises(StudyError, match=r"damaged at 'rows\.0\.arm'"):
        simstudy.load(path.parent)
    path.write_text(json.dumps(manifest | {"simstudy_format": 3}))
    with pytest.raises(StudyError, match="results format 3"):
        simstudy.load(path.parent)


def test_resuming_keeps_the_users_figures_and_drops_stale_ones(project):
    project.run("output=a", "report=true", "methods=[z]")
    project.write("a/figures/mine.pdf", "mine")
    project.run("output=a")
    assert [path.name for path in (project.folder / "a/figures").iterdir()] == ["mine.pdf"]
    assert not (project.folder / "a/report.html").exists()


def test_inputs_of_one_name_and_folders_are_each_watched(project):
    scenario = "import simstudy\nfrom pathlib import Path\n"
    scenario += "def normal(rng, a: Path, b: Path, c: Path): return simstudy.Draw(rng.random(2), 0)"
    project.write("scenarios.py", scenario)
    for name in "abc":
        project.write(f"{name}/data.csv", "1")
    words = "output=out", "methods=[noisy]", "scenario.a=a/data.csv", "scenario.b=b/data.csv"
    project.run(*words, "scenario.c=c")
    project.write("a/data.csv", "2")
    project.write("c/data.csv", "2")
    error = project.run(*words, "scenario.c=c", status=2).stderr
    assert "data.csv (scenario.a) changed; the content of c (scenario.c) changed" in error


def test_a_generator_in_a_helper_module_is_refused(project):
    project.write(
        "source.py",
        "import numpy\nRNG = numpy.random.default_rng(0)\nnoise = lambda: RNG.normal(size=3)",
    )
    project.write(
        "scenarios.py",
        "import simstudy, source\ndef normal(rng): return simstudy.Draw(source.noise(), 0)",
    )
    assert "source.RNG" in project.run("methods=[noisy]", status=2).stderr


def test_an_input_edited_during_a_run_stops_it_before_anything_mixes(project):
    scenario = """
        import simstudy
        from pathlib import Path

        def normal(rng, path: Path):
            return simstudy.Draw(rng.random(2), float(path.read_text()), known={"sigma": 1.0})
    """
    project.write("scenarios.py", scenario)
    project.write("truth.txt", "1")
    words = "methods=[z]", "scenario.path=truth.txt", "pause=0.01", "replications=3000", "output=a"
    process = project.start("run", "study=demo", *words)
    project.wait_for_parts("a", 1)
    project.write("truth.txt", "22")
    assert "truth.txt changed during the run" in process.communicate(timeout=240)[1]
    assert set(simstudy.load(project.folder / "a").intervals(0)["truth"]) == {1}
