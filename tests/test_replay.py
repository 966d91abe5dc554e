"""A stored replication of a built-in method is found again, wherever its code now lives."""

from pathlib import Path

import numpy as np
import pytest

import simstudy

STORED = Path(__file__).parent / "stored_runs/format_1_answers"
BUILT_IN = "selective conformal ranks online outliers functional survival treatment"


@pytest.mark.parametrize("name", BUILT_IN.split())
def test_a_released_run_is_replayed(name):
    results = simstudy.load(STORED / name)
    for row in range(len(results.manifest.rows)):
        stored, replay = results.example(row), results.replay(row, 0)
        field = "p" if "answer.p" in stored else "lower"
        found = getattr(replay.answer, field)
        np.testing.assert_allclose(found, stored[f"answer.{field}"], rtol=1e-7)


def test_a_moved_method_is_found_and_other_parameters_are_refused():
    results = simstudy.load(STORED / "conformal")
    row, lineages = results.manifest.rows[0], results.manifest.lineages
    expected = results.replay(0, 3).answer.upper
    row.method_config["_target_"] = row.method_config["_target_"].replace("holdout", "elsewhere")
    np.testing.assert_array_equal(results.replay(0, 3).answer.upper, expected)
    lineages[row.method].parameters["seed"] = ["1"]
    row.seed = 1
    with pytest.raises(simstudy.StudyError, match="cannot be restored"):
        results.replay(0, 3)
