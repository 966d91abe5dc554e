import functools
import shlex

import known_searches as known
import numpy as np
import pandas as pd
import pytest
from in_process import run_command

import simstudy
from simstudy.parameters import Proportion
from simstudy.search.evidence import Reading
from simstudy.search.space import Range
from simstudy.search.surrogates import Trees
from simstudy.testing import assert_coverage

OVER = {"members": (2, 20), "correlation": (0.0, 0.2)}
QUICK = {"budget": 8000, "workers": 1}
WORDS = ["scenario=positive_scores", "methods=[empirical_bound,rank_bound]", "workers=1"]


@simstudy.batched
def wide(data):
    return simstudy.Estimates(data, np.full_like(data, 3))


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    output = tmp_path_factory.mktemp("search") / "found"
    return simstudy.worst(known.clusters, [known.z, wide], over=OVER, output=output, **QUICK)


def test_the_worst_point_is_found_within_the_budget(found):
    row = found.summary.iloc[0]
    truth = known.cluster_coverage(members=row["members"], correlation=row["correlation"])
    # Over the whole region the median is .85, and the least .63.
    assert truth < 0.7
    assert abs(row["coverage"] - truth) < 4 * row["coverage_se"]
    assert row["verdict"] == "violated"
    spent = found.trials().groupby("method")["replications"].sum() + row["replications"]
    assert spent.between(7000, 8000).all()


def test_the_summary_is_an_ordinary_run_that_no_stage_has_seen(found):
    row = found.summary.iloc[0]
    point = {key: row[key].item() for key in OVER}
    again = simstudy.run(known.clusters, known.z, replications=960, workers=1, **point)
    pd.testing.assert_frame_equal(again.intervals(0), found.intervals(0))
    draws = set(found.intervals(0)["estimate"])
    for stage in (found.path / "search-stages").glob("[ps]*"):
        own = simstudy.load(stage).replications().query("method == 'z'")["estimate"]
        assert own.is_unique and draws.isdisjoint(own)
        draws |= set(own)


def test_workers_and_other_methods_change_nothing(found):
    alone = simstudy.worst(known.clusters, known.z, over=OVER, budget=8000, workers=2)
    pd.testing.assert_frame_equal(alone.trials(), found.trials().query("method == 'z'"))
    assert alone.summary.loc[0, "coverage"] == found.summary.loc[0, "coverage"]


def test_the_folder_opens_with_its_findings_and_figure(found):
    loaded = simstudy.load(found.path)
    pd.testing.assert_frame_equal(loaded.summary, found.summary)
    assert "Finding nothing proves nothing" in repr(loaded)
    page = (found.path / "report.html").read_text(encoding="utf-8")
    assert "Finding nothing proves nothing" in page and "is not drawn" not in page
    numbers = simstudy.plot.numbers(simstudy.plot.profile(loaded, methods="z"))
    along = numbers.query("key == 'correlation'").sort_values("at")
    truths = known.cluster_coverage(10, found.summary.loc[0, "members"], along["at"].astype(float))
    assert (abs(along["value"] - truths) < 4 * np.sqrt(truths * (1 - truths) / 40)).all()
    assert along.query("is_found")["value"].item() == found.summary.loc[0, "coverage"]
    assert run_command("check", found.path, folder=found.path.parent).returncode == 1


def test_the_command_resumes_and_prints_a_run_that_repeats_it(tmp_path):
    words = ["worst", *WORDS, "scenario.n=interval(3,300)", "budget=3000", "report=false"]
    done = run_command(*words, "output=a", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    first = simstudy.load(tmp_path / "a").summary
    assert first["scenario.n"].dtype.kind == "i" and first.loc[0, "scenario.n"] < 8
    line = next(line for line in done.stdout.splitlines() if line.startswith("  simstudy run"))
    run_command(*shlex.split(line)[1:], "output=b", "report=false", "workers=1", folder=tmp_path)
    assert simstudy.load(tmp_path / "b").summary.loc[0, "coverage"] == first.loc[0, "coverage"]

    stages = tmp_path / "a/search-stages"
    for path in sorted((tmp_path / "a").rglob("*"), reverse=True):
        if not path.is_relative_to(stages) or "round-5" in path.parts:
            path.rmdir() if path.is_dir() else path.unlink()
    with pytest.raises(simstudy.StudyError, match="unfinished search"):
        simstudy.load(tmp_path / "a")
    kept = {path: path.stat().st_mtime_ns for path in stages.glob("scan/replications/00*")}
    assert run_command(*words, "output=a", folder=tmp_path).returncode == 0
    pd.testing.assert_frame_equal(simstudy.load(tmp_path / "a").summary, first)
    assert kept and kept == {path: path.stat().st_mtime_ns for path in kept}

    assert "budget=3000" in run_command(*words[:-2], "output=a", folder=tmp_path).stderr
    assert "not a search's" in run_command(*words, "output=b", folder=tmp_path).stderr


def test_a_misspelt_measure_does_not_spoil_the_folder(tmp_path):
    keys = {"over": OVER, "direction": "min", "budget": 2000, "output": tmp_path, "report": False}
    with pytest.raises(simstudy.StudyError, match="did you mean 'coverage'"):
        simstudy.worst(known.clusters, known.z, measure="coverge", workers=1, **keys)
    assert simstudy.worst(known.clusters, known.z, measure="coverage", workers=1, **keys).check()


def patchy(rng, x: Proportion = 0.5, kind="a"):
    """Coverage is .8 for kind b with x near .5, and else .95 wherever it exists."""
    if x > 0.9:
        raise ValueError(f"x={x} is too large")
    spread = 1.53 if kind == "b" and 0.4 < x < 0.7 else 1
    return simstudy.Draw((rng.normal(0, spread), x > 0.3 or rng.random() < 0.02), np.zeros(1))


def selective(data):
    estimate, is_selected = data
    size = int(is_selected)
    return simstudy.Estimates(np.full(size, estimate), np.ones(size))


def test_invalid_and_empty_regions_are_reported_and_do_not_win():
    over = {"x": (0, 1), "kind": ["a", "b"]}
    results = simstudy.worst(patchy, selective, over=over, budget=20_000, workers=1)
    row = results.summary.iloc[0]
    assert row["kind"] == "b" and 0.4 < row["x"] < 0.7
    text = repr(results)
    assert "All replications failed" in text and "is too large" in text
    assert "Almost nothing was selected" in text
    assert "invalid or excluded" in text and "should be greater than 0" in text


def test_a_fixed_design_is_the_same_in_every_stage():
    def tilted(rng, design_rng, x=0.0):
        return simstudy.Draw(np.float64(design_rng.normal()), 0.0)

    def report(data):
        return simstudy.Estimates(data)

    results = simstudy.worst(
        tilted, report, over={"x": (0, 1)}, measure="bias", budget=2000, workers=1
    )
    np.testing.assert_allclose(results.trials()["value"], results.summary.loc[0, "bias"])


def test_a_test_is_held_to_its_size_and_a_sweep_is_searched_by_cell():
    @simstudy.batched
    def z_test(data, alpha):
        return simstudy.PValues(2 * known.special.ndtr(-abs(data)), null=0.0)

    over, grid = {"correlation": (0.0, 0.2)}, {"members": [5, 20]}
    summary = simstudy.worst(known.clusters, z_test, over=over, grid=grid, **QUICK).summary
    assert summary["members"].tolist() == [5, 20] and (summary["correlation"] > 0.12).all()
    assert (summary["verdict"] == "violated").all()


def test_the_worst_of_named_parameters_counts():
    @simstudy.batched
    def pair(rng, size, x=0.0):
        data = rng.normal(size=size) * (1 + x / 4), rng.normal(size=size) * (3 - 2 * x)
        return simstudy.Draw(data, {"a": 0.0, "b": 0.0})

    @simstudy.batched
    def both(data):
        ones = np.ones_like(data[0])
        return simstudy.Estimates({"a": data[0], "b": data[1]}, {"a": ones, "b": ones})

    over = {"x": (0, 1)}
    assert (simstudy.worst(pair, both, over=over, **QUICK).summary["x"] < 0.3).all()
    chosen = simstudy.worst(pair, both, over=over, parameter="a", measure="mse", **QUICK)
    assert (chosen.summary["x"] > 0.6).all()


def test_an_assertion_hunts():
    assert_coverage(known.clusters, known.z, over={"groups": (2, 50)}, budget=20_000, workers=1)
    with pytest.raises(AssertionError, match=r"z at members=\d+ .*violated(.|\n)*simstudy.run\("):
        assert_coverage(known.clusters, known.z, over=OVER, **QUICK)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"over": {}}, "give each key its range"),
        ({"over": {"members": (20, 2)}}, "increasing order"),
        ({"over": {"members": (2, 5, 20)}}, "put choices in a list"),
        ({"over": {"members": 3}}, "needs a range"),
        ({"over": {"member": (2, 20)}}, "unknown key 'member'"),
        ({"over": {"members": [2, "many"]}}, "should be a number"),
        ({"over": {"timeout": (1, 2)}}, "cannot be swept"),
        ({"members": 3}, "cannot also have a value"),
        ({"budget": 100}, "budget=100"),
        ({"replications": 5000}, "at most half"),
        ({"precision": 0.01}, "does not take precision"),
        ({"measure": "mean_estimate"}, "with direction="),
        ({"measure": "wild", "direction": "max"}, "no Monte Carlo error"),
        ({"parameter": "slope"}, "unknown parameter 'slope'"),
        ({"over": {"correlation": (-9.0, -8.0)}}, "every point fails"),
    ],
)
def test_bad_questions_are_refused(changes, message):
    with pytest.raises(simstudy.StudyError, match=message):
        simstudy.worst(known.clusters, known.z, **{"over": OVER} | QUICK | changes)


def test_a_plain_run_points_an_interval_to_the_searches(tmp_path):
    done = run_command("run", *WORDS, "scenario.n=interval(3,300)", folder=tmp_path)
    assert done.returncode == 2 and "simstudy worst" in done.stderr


def test_a_size_that_is_promised_from_both_sides_is_searched_upwards():
    @simstudy.batched
    def exact(data, alpha):
        guarantee = simstudy.Guarantee(alpha, alpha, measure="rejection_rate")
        return simstudy.PValues(2 * known.special.ndtr(-abs(data)), null=0.0, guarantee=guarantee)

    row = simstudy.worst(known.clusters, exact, over=OVER, **QUICK).summary.iloc[0]
    assert row["rejection_rate"] > 0.25 and row["verdict"] == "violated"


@simstudy.batched
def scaled(data, factor=1.0):
    return simstudy.Estimates(data, np.full_like(data, factor))


def test_a_key_that_a_method_does_not_take_is_no_part_of_its_point():
    over = {"factor": (0.5, 2.0), "members": range(2, 200)}
    results = simstudy.worst(known.clusters, [scaled, known.z], over=over, correlation=0.1, **QUICK)
    assert results.summary["factor"].isna().tolist() == [False, True]
    assert (results.summary["members"] > 120).all()
    text = repr(results)
    assert "z: coverage was worst at members=" in text and "and others" in text
    assert "methods=z, correlation=0.1, members=" in text
    drawn = simstudy.plot.numbers(simstudy.plot.profile(results))
    assert set(drawn.query("method == 'z'")["key"]) == {"members"}


def test_coverage_is_far_from_its_nominal_level_and_not_from_zero():
    keys = {"over": {"factor": (0.5, 2.0)}, "measure": "coverage", "direction": "abs"}
    results = simstudy.worst(known.clusters, scaled, **keys, **QUICK)
    assert results.summary.loc[0, "factor"] < 0.6 and "its nominal level" in repr(results)


def test_a_region_without_a_guarantee_is_reported():
    over = {"effect": (0.0, 0.5), "n": (5, 50)}
    results = simstudy.worst(known.two_samples, known.t_test, over=over, **QUICK)
    assert results.summary.loc[0, "effect"] == 0 and "no guarantee to measure" in repr(results)


def test_the_printed_call_repeats_the_number_for_a_partial_method():
    methods = {"narrow": functools.partial(scaled, factor=0.8)}
    results = simstudy.worst(known.clusters, methods, over=OVER, budget=2000, seed=7, workers=1)
    call = results.manifest.search.findings[0].command.removesuffix(")") + ", workers=1)"
    again = eval(call, globals() | {"clusters": known.clusters})
    assert again.summary.loc[0, "coverage"] == results.summary.loc[0, "coverage"]


def test_erratic_points_are_not_passed_over():
    """The measure and its spread both rise with x, and the spread rises faster."""
    axes, rng = [Range("x", 0, 1, False)], np.random.default_rng(0)
    seen = [((x,), Reading(0.1 * x, 0.01 + 0.15 * x**4, 16, 16)) for x in np.linspace(0, 1, 21)]
    assert Trees(axes, seen, rng).ranked_points()[0] == (1,)
