"""What `print(results)` shows."""

import numpy as np
import pandas as pd

import simstudy
from simstudy import PValues


def test_a_test_shows_its_rejection_rate():
    def uniform(rng, effect=1.0):
        return simstudy.Draw(rng.random(), effect)

    def reject_most(data):
        return PValues(data / 16, null=0.0)

    grid = {"effect": [0.123456789, 1.0]}
    results = simstudy.run(uniform, reject_most, grid=grid, replications=100, workers=1)
    text, rate = str(results), results.replications(0)["rejected"].mean()
    assert "rejection_rate (se)" in text and f"{rate:.3f} (" in text and "0.123456789" in text
    assert "coverage" not in text and "nan" not in text.lower()


def test_bare_estimates_show_their_bias():
    text = str(simstudy.from_table(pd.DataFrame({"estimate": [1.0, 2.0]}), truth=1))
    assert "bias (se)" in text and "0.50 (0.50)" in text
    assert "coverage" not in text and "nan" not in text.lower() and "None" not in text


def test_failures_and_what_they_leave_out_are_shown():
    made = pd.DataFrame({"method": list("aaabbb"), "estimate": [1, 2, 3, 1, 2, None]})
    heading, first, second, *_ = str(
        simstudy.from_table(made, truth=1).where_all_succeeded()
    ).splitlines()
    assert heading.split()[:3] == ["method", "failed", "left_out"]
    assert first.split()[:3] == ["a", "0", "1"] and second.split()[:3] == ["b", "1", "0"]


def test_a_long_table_says_where_the_rest_is():
    made = pd.DataFrame({"n": np.arange(206) // 2, "estimate": np.arange(206.0)})
    assert "and 3 more rows in results.summary" in str(simstudy.from_table(made, by="n", truth=0))


def test_consistent_is_explained_only_if_a_row_is():
    made = pd.DataFrame({"estimate": np.random.default_rng(0).normal(size=4000)})
    assert "consistent" not in str(simstudy.from_table(made.assign(se=0.5), truth=0))
    assert "no proven violation" in str(simstudy.from_table(made.assign(se=1.0), truth=0))


def test_swept_values_are_shown_without_their_rounding_error():
    made = pd.DataFrame({"rho": np.linspace(0, 0.3, 4).repeat(2), "estimate": np.arange(8.0)})
    lines = str(simstudy.from_table(made, by="rho", truth=0)).splitlines()
    assert [line.split()[0] for line in lines[1:5]] == ["0", "0.1", "0.2", "0.3"]
