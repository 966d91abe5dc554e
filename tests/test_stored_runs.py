"""Results that a release wrote must open, whole, in every later one. Never regenerate them."""

import io
from pathlib import Path

import pandas as pd
import pytest

import simstudy

STORED = Path(__file__).parent / "stored_runs"
FOLDERS = sorted(STORED.glob("format_?"))
ANSWERS = sorted(STORED.glob("format_?_answers/*"))
SEARCHES = sorted(STORED.glob("format_?_searches/*"))
# What has been corrected since format 1 was written: in all of its folders, and in some.
CORRECTED = ["coverage_low", "coverage_high", "verdict"]
ALSO_CORRECTED = {"estimates": ["power", "power_se"], "one_test": ["guarantee"]}


def name_of(folder):
    return folder.relative_to(STORED).as_posix()


def load_and_compare(folder):
    results, written = simstudy.load(folder), pd.read_csv(folder / "summary.csv")
    found = pd.read_csv(io.StringIO(results.summary.to_csv(index=False)))
    kept = written.columns
    if name_of(folder).startswith("format_1"):
        kept = kept.difference(CORRECTED + ALSO_CORRECTED.get(folder.name, []))
    pd.testing.assert_frame_equal(found[kept], written[kept], rtol=1e-9)
    assert (found["verdict"] == "violated").equals(written["verdict"] == "violated")
    return results, written


@pytest.mark.parametrize("folder", FOLDERS, ids=name_of)
def test_a_stored_run_opens_whole(folder, tmp_path):
    results, written = load_and_compare(folder)
    assert results.failures["count"].sum() == written["failed"].sum() > 0
    assert "in fragile" in results.failures["traceback"][0]
    assert "a large first value" in results.warnings["message"][0]
    assert results.curve(1, "coverage_by_half")["value"].mean() == pytest.approx(
        written["coverage"][1]
    )
    assert results.example(1)["answer.upper"].flat[0] == results.example(1)["data"].max()
    assert results.report(tmp_path).exists()


@pytest.mark.parametrize("folder", ANSWERS, ids=name_of)
def test_every_kind_of_answer_is_summarised_checked_and_reported(folder, tmp_path):
    results, _ = load_and_compare(folder)
    assert results.check() == []
    page = results.report(tmp_path).read_text(encoding="utf-8")
    assert all(method in page for method in results.methods)
    assert list((tmp_path / "figures").iterdir()) and list((tmp_path / "tables").iterdir())


@pytest.mark.parametrize("folder", SEARCHES, ids=name_of)
def test_a_stored_search_opens_whole(folder, tmp_path):
    results, _ = load_and_compare(folder)
    trials = pd.read_csv(io.StringIO(results.trials().to_csv(index=False)))
    pd.testing.assert_frame_equal(trials, pd.read_csv(folder / "trials.csv"))
    assert "budget of 2,000" in results.report(tmp_path).read_text(encoding="utf-8")


def test_format_1_is_stored_with_every_kind_of_answer():
    folders = STORED.glob("format_1_answers/*")
    kinds = {str(simstudy.load(folder).example(0)["kind"]) for folder in folders}
    assert kinds == {"Intervals", "PredictionSets", "PValues", "Bands"}
    assert simstudy.load(STORED / "format_1_answers/estimates").example(1)["kind"] == "Estimates"


def test_old_folders_get_the_corrected_measures():
    results = simstudy.load(STORED / "format_1_answers/estimates")
    student, intervals = results.summary.loc[0], results.intervals(0)
    assert student["power"] == ((intervals["lower"] > 0) | (intervals["upper"] < 0)).mean() == 0.1
    assert student["measured_missed_below"] + student["missed_above"] == pytest.approx(
        1 - student["coverage"]
    )
    test = simstudy.load(STORED / "format_1_answers/one_test").summary.loc[0]
    assert test["rejection_rate"] == test["size"] == test["fdr"] > 0
    assert test["guarantee"] == "approximate rejection_rate"
    # Six replications cannot rule out a rare one that covers nothing.
    assert (
        simstudy.load(STORED / "format_1_answers/conformal").summary["coverage_low"] < 0.6
    ).all()


def test_old_extras_keep_names_that_the_summary_has_since_taken():
    results = simstudy.load(STORED / "format_1_answers/estimates")
    extras = {"rmse": 7, "seconds": 3, "remark": 2, "relative_bias": 5, "parameter": 4}
    row = results.summary.loc[3]
    assert (
        row[list(extras)].to_dict()
        == extras
        == results.replications(3).loc[0, list(extras)].to_dict()
    )
    assert row["measured_rmse"] == pytest.approx(row["mse"] ** 0.5) and row["rmse_se"] == 0
    assert "replications needed" in row[results.column("remark")]
