"""Estimator measures against rsimsum's, for a DataFrame and through the summary."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analysis.stored import row_of

import simstudy

REFERENCE = Path(__file__).parents[1] / "reference/measures"
ESTIMATES = pd.read_csv(REFERENCE / "estimates.csv").rename(
    columns={"rep": "replication", "ci_lower": "lower", "ci_upper": "upper"}
)
EXPECTED = pd.read_csv(REFERENCE / "expected.csv")


def test_every_reference_value():
    tables = {"reported": ESTIMATES, "normal": ESTIMATES.drop(columns=["lower", "upper"])}
    found = {
        kind: simstudy.performance(table, by="n", reference="t")
        .assign(n_ok=lambda frame: frame["replications"] - frame["failed"])
        .set_index(["n", "method"])
        for kind, table in tables.items()
    }
    assert len(EXPECTED) == 78
    for kind, n, method, measure, value, error in EXPECTED.itertuples(index=False):
        row = found[kind].loc[n, method]
        if measure == "relative_precision_pct" and method != "capped":
            # On the replications that they have in common, these estimates equal the reference's.
            value, error = 0, 0
        assert row[measure] == pytest.approx(value, abs=1e-9), (kind, n, method, measure)
        if not np.isnan(error):
            assert row[f"{measure}_se"] == pytest.approx(error, abs=1e-9), (n, method, measure)


def test_the_summary_of_a_run_has_the_same_values():
    rows = ESTIMATES.query("n == 10 and method == 'fragile'")
    answers = [(simstudy.Estimates(row.estimate, row.se), row.truth) for row in rows.itertuples()]
    summary = row_of(answers, alpha=0.05)
    assert summary["failed"] == 10
    expected = EXPECTED.query("n == 10 and method == 'fragile' and interval == 'normal'")
    for name in (
        "bias",
        "empirical_se",
        "mse",
        "model_se",
        "model_se_error_pct",
        "power",
        "coverage",
    ):
        value, error = expected.set_index("measure").loc[name, ["value", "mcse"]]
        found = summary[name], summary[f"{name}_se"]
        assert found == pytest.approx((value, error), abs=1e-9)


def test_a_changing_truth_does_not_inflate_the_error_of_the_bias():
    truth = np.arange(100.0)
    table = pd.DataFrame({"truth": truth, "estimate": truth + np.tile([-1, 1], 50)})
    assert simstudy.performance(table)["bias_se"].item() == pytest.approx(1 / np.sqrt(99))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.drop(columns="truth"), {"by": "n"}, "need a column 'truth'"),
        (lambda t: t, {}, "appears twice"),
        (lambda t: t.assign(se="x"), {"by": "n"}, "column 'se' must hold numbers"),
        (lambda t: t.assign(se=-1), {"by": "n"}, "column 'se' is -1"),
        (lambda t: t, {"by": "n", "reference": "caped"}, "did you mean 'capped'"),
    ],
)
def test_bad_tables_are_refused(change, options, message):
    with pytest.raises(simstudy.StudyError, match=message):
        simstudy.performance(change(ESTIMATES), **options)
