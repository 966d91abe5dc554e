"""Tables of replications, measures added after the run, and the independence from chunks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from analysis.stored import results_of, study_of, tally_each
from scipy import stats

import simstudy
from simstudy import Draw, Estimates, Intervals, Outcomes, PredictionSets, PValues, StudyError
from simstudy.analysis import sample
from simstudy.answers.base import Answer
from simstudy.answers.tallies import Ragged
from simstudy.store.columns import join_tables
from simstudy.store.replications import ReplicationStore, Slab


def every_kind(count=60):
    rng = np.random.default_rng(0)
    x, sizes = rng.normal(size=(count, 9)), rng.integers(4, size=count)
    return {
        "named": [
            (Estimates({"a": a, "b": b}, 1.1, df=5) if a < 1 else None, {"a": 0.1, "b": 0.2})
            for a, b in x[:, :2]
        ],
        "pooled": [
            (Intervals(own[:k] - 1, own[:k] + 1, own[:k], pivot=stats.norm(own[:k]).cdf), 0.3)
            for own, k in zip(x, sizes, strict=True)
        ],
        "single": [(Estimates(own[0], own[1] ** 2, extras={"e": own[2]}), 0.7) for own in x],
        "sets": [(PredictionSets(own - 1.3, own + 1), Outcomes(own[::-1])) for own in x],
        "test": [(PValues(stats.norm.cdf(own[0]), null=0), 0) for own in x],
    }


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_no_bit_depends_on_the_cuts_or_on_the_other_arms(piece, monkeypatch):
    alone = [results_of(**{name: given}).summary for name, given in every_kind().items()]
    read = ReplicationStore.read

    def read_as_one_slab(self, stops, wanted):
        slabs = list(read(self, stops, wanted))
        arms = [arm for slab in slabs for arm in slab.arms]
        sizes = np.concatenate([slab.sizes for slab in slabs])
        return [Slab(arms, sizes, join_tables([slab.table for slab in slabs]))]

    monkeypatch.setattr(ReplicationStore, "read", read_as_one_slab)
    monkeypatch.setattr(sample, "PIECE", piece)
    together = results_of(**every_kind()).summary.select_dtypes("float")
    expected = pd.concat(alone, ignore_index=True).drop(columns="wild").select_dtypes("float")
    pd.testing.assert_frame_equal(together, expected, check_exact=True, check_like=True)


def test_the_long_table_holds_everything_and_gives_the_summary_again():
    results = study_of([({"df": df}, every_kind(30 + df)) for df in (1, 2)])
    table, summary = results.replications(), results.summary
    assert list(table)[:7] == [
        "row",
        "scenario",
        "df",
        "method",
        "parameter",
        "alpha",
        "replication",
    ]
    rows = table.groupby("row")
    assert list(rows.size()) == list(summary["replications"])
    assert list(rows["error"].count()) == list(summary["failed"]) and summary["failed"].any()
    np.testing.assert_allclose(rows["covered"].sum() / rows["count"].sum(), summary["coverage"])
    np.testing.assert_allclose(rows["rejected"].mean(), summary["rejection_rate"])
    np.testing.assert_allclose(rows["e"].mean(), summary["e"])
    np.testing.assert_allclose(rows["estimate"].mean(), summary["mean_estimate"])
    assert set(table.query("method == 'named' and error.isna()")["measured_df"]) == {5}
    for row in summary.index:
        own = results.replications(row)
        pd.testing.assert_frame_equal(
            rows.get_group(row)[list(own)].reset_index(drop=True), own, check_dtype=False
        )
    assert len(results.first(5).replications()) == 5 * len(summary)


def two_methods(size=400):
    x = np.random.default_rng(1).normal(size=(size, 5))
    return results_of(
        mean=(Estimates(x.mean(axis=1)), 0.0, size), one=(Estimates(x[:, 0]), 0.0, size)
    )


def test_a_later_measure_gets_errors_like_those_of_the_formulas():
    plain = two_methods()
    results = plain.with_measure("again", lambda t: ((t["estimate"] - t["truth"]) ** 2).mean())
    assert "again" not in plain.summary and results.added_measures == ["again"]
    for table, suffix in ((results.summary, ""), (results.compare(), "_difference")):
        np.testing.assert_allclose(table[f"again{suffix}"], table[f"mse{suffix}"])
        np.testing.assert_allclose(
            table[f"again{suffix}_se"], table[f"mse{suffix}_se"], rtol=4 / np.sqrt(2 * 200)
        )


def test_a_later_measure_of_pooled_intervals_resamples_whole_replications():
    copies = np.repeat(np.random.default_rng(2).normal(size=(200, 1)), 25, axis=1)
    results = results_of(m=(Estimates(copies), 0.0, 200))
    row = results.with_measure("m", lambda t: t["estimate"].mean(), of="intervals").summary.loc[0]
    assert row["m_se"] == pytest.approx(row["bias_se"], rel=4 / np.sqrt(2 * 200))


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [("bias", len, "not a free name"), ("mine", lambda t: t["estimate"], "must be one number")],
)
def test_a_bad_measure_is_refused_at_once(name, function, message):
    with pytest.raises(StudyError, match=message):
        two_methods(10).with_measure(name, function)


def normal(rng):
    return Draw(rng.normal(), 0.0)


def fragile(data, limit=0.0):
    return Estimates(data if data < limit else np.nan, 1.0)


def test_summaries_can_be_restricted_to_where_all_methods_succeeded():
    methods = {"steady": lambda data: Estimates(data, 1.0), "fragile": fragile}
    results = simstudy.run(normal, methods, grid={"limit": [0.0, 1.0]}, replications=300, workers=1)
    common = results.where_all_succeeded()
    for table in results.summary, common.summary:
        assert list(table["failed"] > 0) == [False, True] * 2
    kept, bias = common.summary.eval("replications - failed - left_out"), common.summary["bias"]
    assert kept[0] == kept[1] < kept[2] == kept[3] and bias[0] == bias[1] < bias[2] == bias[3]
    assert list(results.summary["bias"][1::2]) == list(bias[1::2])
    assert not any("unfinished" in finding for finding in common.check())
    later = common.with_measure("largest", lambda t: t["estimate"].max(), resamples=5)
    assert (later.summary["largest"] < later.summary["limit"]).all()
    assert "| Largest | Failed | Left out |" in simstudy.table(later, measures=["largest"])
    assert simstudy.plot.measure(later, measure="largest").axes


def test_a_restricted_summary_gives_failures_as_a_share_of_all_that_were_run():
    fine, lost = (Estimates(0.0, 1.0), 0.0), (None, 0.0)
    results = results_of(a=[lost] * 10 + [fine] * 90, b=[fine] * 50 + [lost] * 50)
    common = results.where_all_succeeded().summary
    counts = common[["replications", "failed", "left_out"]].to_numpy().tolist()
    assert counts == [[100, 10, 50], [100, 50, 10]]
    assert [remark[:10] for remark in common["remark"]] == ["10% failed", "50% failed"]


def test_seconds_stay_out_of_the_summary_until_they_are_asked_for(monkeypatch):
    def timed(answers, alpha):
        blocks = tally_each(answers, alpha)
        return [block | {"seconds": 0.5 + block["replication"] % 2} for block in blocks]

    with pytest.raises(StudyError, match="no timings"):
        two_methods(10).with_seconds()
    monkeypatch.setattr("analysis.stored.tally_each", timed)
    own = [(Estimates(1.0, extras={"seconds": 9.0}), 0.0)] * 4
    results = results_of(a=[(Estimates(1.0), 0.0)] * 4, b=[(Estimates(1.0), 0.0)] * 4)
    assert "seconds" not in {*results.summary, *results.replications()}
    assert list(results.with_seconds().summary["seconds"]) == [1, 1]
    assert results.with_seconds().compare()["seconds_difference"].item() == 0
    both = results_of(a=own).with_seconds().summary
    assert (both["seconds"].item(), both["measured_seconds"].item()) == (9, 1)


def test_an_extra_or_a_key_keeps_a_name_that_the_summary_also_has():
    answers = [(Estimates(x, 1.0, extras={"rmse": 7.0, "estimate": 2.0}), 0.0) for x in (3.0, -3.0)]
    results = study_of([({"model": "a", "power": 2}, {"first": answers, "second": answers})])
    row = results.summary.loc[0]
    assert (row["rmse"], row["measured_rmse"], row["power"], row["measured_power"]) == (7, 3, 2, 1)
    assert {"model_se", "measured_power_se", "measured_rmse_se"} <= set(row.index)
    assert {"rmse_difference", "measured_rmse_difference"} <= set(results.compare())
    assert results.replications(0).loc[0, ["estimate", "measured_estimate"]].tolist() == [2, 3]


@dataclass(frozen=True)
class Disc(Answer):
    radius: float

    def score(self, truth, alpha):
        return np.hypot(*truth) <= self.radius, np.pi * self.radius**2

    @classmethod
    def tally(cls, scores, alpha):
        covered, area = np.array(scores, float).T
        ones = np.ones(len(scores))
        return {
            "count": ones,
            "covered": covered,
            "infinite": 0 * ones,
            "length": Ragged.of(list(area)),
        }


def test_an_answer_of_ones_own_is_summarised_from_its_tallies():
    row = results_of(m=[(Disc(radius), (3, 4)) for radius in (4.0, 5.0, 6.0, 7.0)]).summary.loc[0]
    assert (row["coverage"], row["length_q25"]) == (0.75, pytest.approx(np.pi * 22.75))
