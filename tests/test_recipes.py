"""What the manual promises of its worked examples, and of its recipe for a method in R."""

import importlib.util
import re
import shutil
from pathlib import Path

import pytest
from in_process import run_command

import simstudy

DOCS = Path(__file__).parents[1] / "docs"
SCENARIO = """
def skewed(rng):
    return simstudy.Draw(data=rng.exponential(size=20), truth=1.0)
"""
CONFIGS = {
    "scenario/skewed.yaml": "_target_: competitors.skewed",
    "methods/in_r.yaml": "in_r: {_target_: competitors.bootstrap_in_r}",
}


def blocks_of(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_each_worked_example_is_under_thirty_lines():
    lengths = [len(block.splitlines()) for block in blocks_of("examples.md", "python")]
    assert len(lengths) == 3 and max(lengths) < 30


@pytest.mark.skipif(
    not (shutil.which("R") and importlib.util.find_spec("rpy2")), reason="needs R and rpy2"
)
def test_a_method_in_r_repeats_itself_and_its_script_is_watched(tmp_path):
    (script,) = blocks_of("elsewhere.md", "r")
    (tmp_path / "bootstrap.R").write_text(script)
    (tmp_path / "competitors.py").write_text(blocks_of("elsewhere.md", "python")[-1] + SCENARIO)
    for name, text in CONFIGS.items():
        (tmp_path / "conf" / name).parent.mkdir(parents=True)
        (tmp_path / "conf" / name).write_text(text)

    def run(output, replications, *words):
        design = "scenario=skewed", "methods=[in_r]", "report=false", "workers=1"
        size = f"output={output}", f"replications={replications}"
        return run_command("run", *design, *size, *words, folder=tmp_path)

    for output, replications in (("whole", 20), ("resumed", 7), ("resumed", 20)):
        done = run(output, replications)
        assert done.returncode == 0, done.stderr
    whole, resumed = (simstudy.load(tmp_path / name).intervals(0) for name in ("whole", "resumed"))
    assert whole.equals(resumed) and whole["lower"].nunique() == 20
    (tmp_path / "bootstrap.R").write_text(
        script.replace("{\n", '{\n if (x[1] > 1) stop("too large")\n')
    )
    assert "bootstrap.R" in run("whole", 30).stderr
    assert "too large" in run("whole", 20, "recompute=[in_r]").stderr
