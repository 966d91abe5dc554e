"""Results that a release wrote must open, whole, in every later one. Never regenerate them."""

import io
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy.store.manifest import FORMAT

STORED = Path(__file__).parent / "stored_runs"
FOLDERS = [STORED / f"format_{n}" for n in range(1, FORMAT + 1)]
ANSWERS = sorted((STORED / "format_1_answers").iterdir())


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder, tmp_path):
    results, written = simstudy.load(folder), pd.read_csv(folder / "summary.csv")
    found = pd.read_csv(io.StringIO(results.summary.to_csv(index=False)))
    pd.testing.assert_frame_equal(found[written.columns], written, rtol=1e-9)
    assert results.failures["count"].sum() == written["failed"].sum() > 0
    assert "in fragile" in results.failures["traceback"][0]
    assert "a large first value" in results.warnings["message"][0]
    assert results.curve(1, "coverage_by_half")["value"].mean() == pytest.approx(
        written["coverage"][1]
    )
    assert results.example(1)["answer.upper"][0] == results.example(1)["data"].max()
    assert results.report(tmp_path).exists()


@pytest.mark.parametrize("folder", ANSWERS, ids=lambda folder: folder.name)
def test_every_kind_of_answer_is_summarised_checked_and_reported(folder, tmp_path):
    results, written = simstudy.load(folder), pd.read_csv(folder / "summary.csv")
    found = pd.read_csv(io.StringIO(results.summary.to_csv(index=False)))
    pd.testing.assert_frame_equal(found[written.columns], written, rtol=1e-9)
    assert results.check() == []
    page = results.report(tmp_path).read_text(encoding="utf-8")
    assert all(method in page for method in results.methods)
    assert list((tmp_path / "figures").iterdir()) and list((tmp_path / "tables").iterdir())


def test_the_stored_runs_hold_every_kind_of_answer():
    kinds = {str(simstudy.load(folder).example(0)["kind"]) for folder in ANSWERS}
    assert kinds == {"Intervals", "PredictionSets", "PValues", "Bands"}
    assert simstudy.load(STORED / "format_1_answers/estimates").example(1)["kind"] == "Estimates"
