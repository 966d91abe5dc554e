"""Results that a release wrote must open, whole, in every later one. Never regenerate them."""

import io
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy.store.manifest import FORMAT

FOLDERS = [Path(__file__).parent / f"stored_runs/format_{n}" for n in range(1, FORMAT + 1)]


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
