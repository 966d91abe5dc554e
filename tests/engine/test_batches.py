"""Batched scenarios and methods keep every promise of plain ones."""

import functools
import itertools
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import simstudy
from simstudy import Draw, Estimates, Intervals, StudyError, batched
from simstudy.contracts.batches import block_of
from simstudy.engine import schedule


def normal(rng, n=6):
    return Draw(rng.standard_normal(n), 0.0, known={"sigma": 1.0})


@batched
def normals(rng, size, n=6):
    centre = rng.normal(size=size)
    return Draw(centre[:, None] + rng.standard_normal((size, n)), centre, known={"sigma": 1.0})


def student(data):
    return Estimates(data.mean(axis=-1), scipy.stats.sem(data, axis=-1), df=data.shape[-1] - 1)


def z(data, alpha, known_sigma):
    half = scipy.stats.norm.isf(alpha / 2) * known_sigma / math.sqrt(data.shape[-1])
    return Intervals(
        data.mean(axis=-1) - half, data.mean(axis=-1) + half, extras={"first": data[..., 0]}
    )


def named(data):
    return Estimates({"a": data[..., 0], "b": data[..., 1]}, {"a": 1.0, "b": 2.0})


def one_test(data):
    return simstudy.PValues(2 * scipy.stats.norm.sf(abs(data[..., 0])), null=0.0)


def fragile(data, alpha):
    if (data[..., 0] > 2.5).any():
        raise ArithmeticError("too large")
    return Intervals(np.where(data[..., 0] < -2, np.nan, -1.0), 1.0, estimate=data[..., 0])


@batched
def jittered(data, alpha, rng):
    return Intervals(data[:, 0] - rng.random(len(data)), data[:, 0] + 1)


def assert_twins(results):
    summary = results.summary
    plain, twin = (
        summary[summary["method"] == name].drop(columns="method") for name in ("plain", "twin")
    )
    assert plain["failed"].max() < plain["replications"].min() / 4
    pd.testing.assert_frame_equal(
        plain.reset_index(drop=True), twin.reset_index(drop=True), rtol=1e-9
    )


def test_blocks_cover_every_replication_once_and_nest():
    for largest in (1, 64, 4096):
        blocks = list(dict.fromkeys(block_of(at, largest) for at in range(9000)))
        assert all(a.stop == b.start for a, b in itertools.pairwise(blocks))
        assert all(len(each) <= largest and each[-1] in block_of(each[0], 4096) for each in blocks)


@pytest.mark.parametrize("scenario", [normal, normals])
@pytest.mark.parametrize("method", [student, z, one_test, fragile])
def test_a_batched_method_gives_what_its_plain_twin_does(scenario, method):
    methods = {"plain": method, "twin": batched(method)}
    assert_twins(simstudy.run(scenario, methods, replications=300, workers=1))


def test_named_parameters_and_prediction_sets_can_be_batched():
    def pair(rng, size=None):
        data = rng.normal(size=(size, 2) if size else 2)
        return Draw(data + np.array([0, 5]), {"b": 5.0, "a": 0.0})

    def outcomes(rng, size=None):
        shape = (size,) if size else ()
        X, noise = rng.normal(size=(*shape, 30, 2)), rng.normal(size=(*shape, 30))
        y = X[..., 0] + noise
        return Draw(simstudy.Prediction(X[..., :20, :], y[..., :20], X[..., 20:, :]), y[..., 20:])

    def around(data: simstudy.Prediction, alpha):
        half = np.abs(data.y - data.X[..., 0]).max(axis=-1, keepdims=True)
        return simstudy.PredictionSets(data.X_test[..., 0] - half, data.X_test[..., 0] + half)

    for scenario, method in ((pair, named), (outcomes, around)):
        for own in (scenario, batched(scenario)):
            methods = {"plain": method, "twin": batched(method)}
            results = simstudy.run(own, methods, replications=200, workers=1)
            assert_twins(results)
            assert results.summary["coverage"].min() > 0.85


@pytest.mark.parametrize("scenario", [normal, normals])
def test_workers_chunks_resuming_and_other_methods_change_no_bit(scenario, monkeypatch, tmp_path):
    study = {"grid": {"n": [3, 8]}, "seed": 3, "report": False}
    alone = simstudy.run(scenario, [jittered], replications=1500, workers=1, **study)
    monkeypatch.setattr(schedule, "TASK_SECONDS", 0.003)
    methods = [batched(max_size=16)(student), batched(fragile), jittered, z]
    simstudy.run(scenario, methods[1:], replications=333, output=tmp_path, **study)
    together = simstudy.run(
        scenario, methods, replications=1500, workers=2, output=tmp_path, **study
    )
    for one, other in ((0, 2), (1, 6)):
        pd.testing.assert_frame_equal(
            alone.intervals(one), together.intervals(other), check_exact=True
        )
    assert alone.intervals(0)["lower"].nunique() == 1500
    assert together.replay(6, 1234).answer.lower == alone.intervals(1)["lower"][1234]
    assert together.replay(7, 1234).data[0] + 1 == alone.intervals(1)["upper"][1234]


def test_failures_stay_with_their_replications_and_can_be_replayed():
    def first(data):
        return Estimates(data[0])

    results = simstudy.run(normals, [batched(fragile), first], replications=400, workers=1)
    values = results.intervals(1)["estimate"]
    failed = results.replications(0).dropna(subset="error")["replication"]
    assert list(failed) == list(np.flatnonzero((values > 2.5) | (values < -2)))
    with pytest.raises(ArithmeticError):
        results.replay(0, int(values.idxmax()))
    assert results.replay(0, 0).answer.estimate == values[0]


def test_draws_that_fail_or_differ_in_shape_reach_a_batched_method():
    def ragged(rng, vary):
        data = rng.standard_normal(4 + vary * rng.integers(3))
        return Draw(data, 0.0) if data[0] < 1.5 else 1 / 0

    for vary in (0, 1):
        methods = {"plain": student, "twin": batched(student)}
        results = simstudy.run(ragged, methods, vary=vary, replications=200, workers=1)
        assert results.summary["failed"].min() > 0
        assert_twins(results)


@pytest.mark.parametrize(
    "leaky",
    [
        lambda data: Estimates(data.mean(axis=-1), data.std() / 2),
        lambda data: Estimates(data.mean(), 1.0),
        lambda data: Estimates(data.mean(axis=0), 1.0),
        lambda data: Estimates(np.cumsum(data[:, 0]), 1.0),
        lambda data, rng: Estimates(rng.normal(data[:, 0] - data[:, 1].mean())),
    ],
)
@pytest.mark.parametrize("scenario", [normal, normals])
def test_a_method_that_lets_replications_see_each_other_is_refused(scenario, leaky):
    with pytest.raises(StudyError, match="method 'leaky' is batched, but its answer"):
        simstudy.run(scenario, {"leaky": batched(leaky)}, workers=1)


def test_random_numbers_that_depend_on_the_data_are_no_leak():
    @batched
    def thinned(data, rng):
        return Estimates(rng.poisson(np.exp(data[:, 0])) + rng.normal(size=len(data)))

    assert simstudy.run(normals, thinned, replications=50, workers=1).summary["failed"].item() == 0


def test_a_scenario_without_the_leading_axis_is_refused():
    for scenario, message in (
        (lambda rng, size: Draw(rng.normal(size=(7, size)), 0.0), "first axis"),
        (lambda rng, size: Draw(rng.normal(), 0.0), "lead with the replication"),
        (lambda rng, n=3: Draw(rng.normal(size=n), 0.0), "second argument must be `size`"),
    ):
        with pytest.raises(StudyError, match=message):
            simstudy.run(batched(scenario), student, workers=1)


def test_precision_shards_and_dask_work_on_batches(tmp_path):
    method = batched(functools.partial(student))
    study = {"scenario": normals, "methods": {"t": method}, "replications": 10_000}
    stopped = simstudy.run(**study, precision=0.004).summary
    assert 1000 < stopped["replications"].item() < 5000
    whole = simstudy.run(**study).summary
    assert abs(whole["coverage"].item() - 0.95) < 4 * whole["coverage_se"].item()
    for shard in (1, 2, 3):
        simstudy.run(**study, shard=f"{shard}/3", output=tmp_path / str(shard))
    merged = simstudy.merge(tmp_path.iterdir(), tmp_path / "all", report=False).summary
    pd.testing.assert_frame_equal(merged, whole, check_exact=True)
    pd.testing.assert_frame_equal(
        simstudy.run(**study, runner="dask", workers=1).summary, whole, check_exact=True
    )


def test_a_hang_in_a_batch_fails_one_replication(project):
    source = """
        import time, simstudy

        @simstudy.batched(max_size=8)
        def stuck(data, alpha):
            if data[:, 0].max() == HIGHEST:
                time.sleep(1000)
            return simstudy.Estimates(data[:, 0], 1.0)
    """
    project.add_method("stuck", source.replace("HIGHEST", "None"))
    project.run("methods=[stuck]", "output=calm", "replications=40")
    values = simstudy.load(project.folder / "calm").intervals(0)["estimate"]
    project.add_method("stuck", source.replace("HIGHEST", repr(float(values[24:].max()))))
    project.run("methods=[stuck]", "output=a", "replications=40", "timeout=1")
    failures = simstudy.load(project.folder / "a").failures
    assert failures[["count", "first_replication"]].to_numpy().tolist() == [
        [1, values[24:].idxmax()]
    ]
    assert "TimeoutError" in failures["message"].item()


def test_a_slow_run_of_small_replications_is_told_of_batches_once(monkeypatch, capsys):
    monkeypatch.setattr("simstudy.engine.session.SLOW_RUN", 0)
    monkeypatch.setattr("simstudy.engine.session.SMALL_REPLICATION", 10)
    simstudy.run(normal, student, grid={"n": [3, 4]}, replications=30, workers=1)
    assert capsys.readouterr().err.count("@simstudy.batched") == 1
    simstudy.run(normals, batched(student), replications=30, workers=1)
    simstudy.run(study="lasso_null", replications=30, workers=1)
    assert "batched" not in capsys.readouterr().err


def test_lists_are_stacked_and_known_values_only_if_they_are_asked_for():
    def groups(rng):
        return Draw([rng.normal(size=n) for n in (4, 5, 6)], 0.0, known={"law": lambda x: x})

    def anova(data):
        return simstudy.PValues(scipy.stats.f_oneway(*data, axis=-1).pvalue, null=0.0)

    methods = {"plain": anova, "twin": batched(anova)}
    assert_twins(simstudy.run(groups, methods, replications=40, workers=1))


def test_a_missing_keepdims_is_refused_though_it_would_run_on_a_block_of_that_length():
    @batched
    def centred(data):
        return Estimates(data[:, 0], np.abs(data - data.mean(axis=-1)).mean(axis=-1))

    with pytest.raises(StudyError, match=r"'centred' is batched, but it fails.*broadcast"):
        simstudy.run(normals, centred, n=128, workers=1)


def test_chance_is_no_leak(capsys):
    @batched
    def unlucky(data, rng):
        if (rng.random(len(data)) < 0.1).any():
            raise ArithmeticError
        return Estimates(data[:, 0])

    @batched
    def unseeded(data):
        return Estimates(np.random.default_rng().normal(data[:, 0]))

    @batched
    def posterior(data, rng):
        # Rejection sampling often uses as many random numbers on one batch as on another.
        return Estimates(rng.gamma(1 + np.abs(data[:, 0])) + rng.gamma(2 + np.abs(data[:, 1])))

    simstudy.run(normals, unseeded, replications=30, workers=1)
    assert "'unseeded' does not repeat itself" in capsys.readouterr().err
    simstudy.run(normals, [unlucky, posterior], grid={"n": range(2, 10)}, replications=2, workers=1)


def test_a_method_that_always_crashes_is_skipped_without_trying_whole_blocks(tmp_path, monkeypatch):
    def crash(data, alpha, log=str(tmp_path / "log")):
        with Path(log).open("a") as file:
            file.write(".")
        os._exit(3)

    monkeypatch.setattr(schedule, "TRIAL", 1)
    simstudy.run(normals, [crash, student], grid={"n": [3, 4]}, replications=8, workers=1)
    assert (tmp_path / "log").read_text() == ".."


@pytest.mark.parametrize("mark", [batched, lambda function: function])
def test_a_law_may_be_one_of_scipys(mark):
    def scenario(rng, size=None):
        centre = rng.normal(size=(size, 4) if size else 4)
        return Draw(centre, simstudy.Outcomes(rng.normal(centre), scipy.stats.norm(centre)))

    def around(data, alpha):
        return simstudy.PredictionSets(data - 1, data + 1)

    methods = {"plain": around, "twin": batched(around)}
    summary = simstudy.run(mark(scenario), methods, replications=20, workers=1).summary
    np.testing.assert_allclose(summary["coverage"], math.erf(0.5**0.5))
