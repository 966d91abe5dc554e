"""What `simstudy.run` promises about randomness, sharing, failures and data."""

import functools
import random
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import simstudy
from simstudy import Draw, Intervals, Prediction, StudyError
from simstudy.engine import schedule


def normal(rng, n=8):
    return Draw(rng.standard_normal(n), 0.0, known={"sigma": 1.0})


def fixed(data, alpha, half=0.5):
    return Intervals(data.mean() - half, data.mean() + half, estimate=data.mean())


def jittered(data, alpha, rng):
    return Intervals(data.mean() - rng.random(), data.mean() + rng.random())


def fragile(data, alpha):
    if data[0] > 1:
        raise ArithmeticError(f"too large: {data[0]}")
    return Intervals(np.nan if data[0] < -1 else -1.0, 1.0)


def first_value(data, alpha):
    return Intervals(-9.0, 9.0, estimate=data[0])


def test_workers_chunks_and_other_methods_change_no_bit(monkeypatch):
    study = {"scenario": normal, "grid": {"n": [3, 8]}, "replications": 1500, "seed": 3}
    alone = simstudy.run(methods=[jittered], workers=1, **study).summary
    monkeypatch.setattr(schedule, "TASK_SECONDS", 0.003)
    together = simstudy.run(methods=[fragile, jittered], workers=2, **study).summary
    together = together[together["method"] == "jittered"].reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, together[alone.columns], check_exact=True)


def test_methods_levels_and_cells_share_their_random_numbers():
    methods = {"a": first_value, "b": first_value}
    results = simstudy.run(
        normal, methods, grid={"n": [3, 8], "seed": [0, 1]}, alpha=[0.05, 0.1], replications=30
    )
    firsts = {0: set(), 1: set()}
    for row, seed in results.summary["seed"].items():
        firsts[seed].add(tuple(results.intervals(row)["estimate"]))
    (zero,), (one,) = firsts.values()
    assert len({*zero, *one}) == 60


def test_each_label_has_a_stream_of_its_own():
    results = simstudy.run(normal, {"a": jittered, "b": jittered}, replications=50, workers=1)
    assert len({*results.intervals(0)["lower"], *results.intervals(1)["lower"]}) == 100


def test_a_fixed_design_is_the_same_in_every_replication():
    def scenario(rng, design_rng):
        return Draw(np.array([design_rng.random(), rng.random()]), 0.0)

    results = simstudy.run(scenario, lambda x, a: Intervals(x, x), replications=50, workers=1)
    values = results.intervals(0)["lower"].to_numpy().reshape(-1, 2)
    assert [len(set(column)) for column in values.T] == [1, 50]


def test_global_generators_neither_repeat_nor_depend_on_workers():
    law = scipy.stats.norm()

    def scenario(rng):
        return Draw(np.array([np.random.normal(), random.random(), law.rvs()]), 0.0)  # noqa: NPY002

    def method(data, alpha):
        return Intervals(data, data + np.random.random())  # noqa: NPY002

    one, two = (simstudy.run(scenario, method, replications=400, workers=w) for w in (1, 2))
    pd.testing.assert_frame_equal(one.intervals(0), two.intervals(0), check_exact=True)
    assert one.intervals(0)["lower"].nunique() == 1200
    np.testing.assert_array_equal(two.replay(0, 399).answer.upper, one.intervals(0)["upper"][-3:])


def test_failures_are_counted_and_never_redrawn():
    results = simstudy.run(normal, [fragile, first_value], replications=600, workers=1)
    first = results.intervals(1)["estimate"].to_numpy()
    assert list(results.summary["failed"]) == [(abs(first) > 1).sum(), 0]
    assert list(results.summary["replications"]) == [600, 600]
    failures = results.failures.set_index(results.failures["message"].str[:10])
    assert failures.loc["Arithmetic", "count"] == (first > 1).sum()
    assert failures.loc["ValueError", "count"] == (first < -1).sum()
    assert "in fragile" in failures.loc["Arithmetic", "traceback"]
    with pytest.raises(ArithmeticError, match="too large"):
        results.replay(0, failures.loc["Arithmetic", "first_replication"])
    assert results.compare("first_value")["replications"].item() == (abs(first) <= 1).sum()


def test_a_method_that_always_fails_is_skipped_after_twenty(capsys):
    results = simstudy.run(normal, [lambda data, alpha: (0, 1), fixed], replications=100, workers=1)
    assert results.summary[["replications", "failed"]].to_numpy().tolist() == [[20, 20], [100, 0]]
    assert "must return an answer" in capsys.readouterr().err
    assert results.check()[0] == "lambda: failed on every replication"


def test_a_method_cannot_change_the_data():
    def in_dict(rng):
        return Draw({"x": rng.standard_normal(4)}, 0.0)

    def vandal(data, alpha):
        (data["x"] if isinstance(data, dict) else data)[:] = 100
        return Intervals(0.0, 1.0)

    def witness(data, alpha):
        return Intervals(np.max(data["x"] if isinstance(data, dict) else data) - 50, 0.0)

    summary = simstudy.run([normal, in_dict], [vandal, witness], replications=30, workers=1).summary
    assert list(summary["failed"]) == [20, 0, 0, 0]
    assert list(summary["coverage"][1::2]) == [1, 1]


def test_shared_work_is_done_once_and_changes_no_number():
    calls = []

    @simstudy.shared
    def centre(data):
        calls.append(None)
        simstudy.count("fits")
        return data.mean()

    def method(data, alpha):
        before = len(calls)
        middle = centre(data)
        return Intervals(middle - alpha, middle + alpha, extras={"calls": len(calls) - before})

    study = {"alpha": [0.1, 0.2], "replications": 40, "workers": 1}
    on, off = (
        simstudy.run(normal, method, share=share, **study).summary for share in (True, False)
    )
    assert (list(on.pop("calls")), list(off.pop("calls"))) == ([1, 0], [1, 1])
    assert list(on["fits"]) == [1, 1]
    pd.testing.assert_frame_equal(on, off, check_exact=True)


def test_warnings_are_counted_and_shown_once(capsys):
    def worried(data, alpha):
        if data[0] > 0:
            warnings.warn(f"positive: {data[0]}", stacklevel=1)
        return first_value(data, alpha)

    results = simstudy.run(normal, worried, replications=300, workers=2)
    assert results.warnings["count"].item() == (results.intervals(0)["estimate"] > 0).sum()
    assert capsys.readouterr().err.count("positive") == 1


def test_precision_stops_each_method_at_its_own_checkpoint():
    methods = {"wide": functools.partial(fixed, half=1.3), "narrow": fixed}
    study = {"replications": 50_000, "precision": 0.004}
    one, two = (simstudy.run(normal, methods, workers=workers, **study) for workers in (1, 2))
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    wide, narrow = one.summary["replications"]
    # Coverage .843 needs about .843 * .157 * (1.96 / 2 / .004)^2 = 7900; .9998 needs under 1000.
    assert wide == 1000
    assert 7000 < narrow < 10_500
    assert ((one.summary["coverage_high"] - one.summary["coverage_low"]) / 4 <= 0.004).all()
    assert one.compare()["replications"].item() == 1000


def test_mismatched_methods_are_refused_before_the_run(tmp_path):
    def predictor(data: Prediction, alpha): ...

    def oracle(data, alpha, known_law): ...

    for method, reason in (
        (predictor, "'predictor' takes Prediction data, but scenario 'normal' draws ndarray"),
        (oracle, "'oracle' must know 'law'"),
    ):
        with pytest.raises(StudyError, match=reason):
            simstudy.run(normal, method, workers=1, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_learner_of_the_wrong_kind_is_refused_before_the_run():
    with pytest.raises(StudyError, match="method 'split' cannot take this learner"):
        simstudy.run("linear_prediction", "split", learner="logistic", workers=1)


def test_a_scenario_that_cannot_be_drawn_is_refused_with_its_cell():
    with pytest.raises(StudyError, match=r"at n=-1: .*negative dimensions"):
        simstudy.run(normal, fixed, grid={"n": [3, -1]}, workers=1)


def test_own_and_built_in_pieces_mix():
    def zero(data: Prediction, alpha):
        width = np.quantile(abs(data.y), 1 - alpha) * np.ones(len(data.X_test))
        return simstudy.PredictionSets(-width, width)

    results = simstudy.run("linear_prediction", ["split", zero], n=200, replications=50, workers=1)
    ours, theirs = results.summary["length_median"]
    assert ours < theirs / 2


def test_nothing_is_written_without_an_output_and_load_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_memory = simstudy.run(normal, fixed, replications=50, workers=1)
    assert not list(tmp_path.iterdir())
    simstudy.run(normal, fixed, replications=50, workers=1, output="out", report=False)
    loaded = simstudy.load("out")
    pd.testing.assert_frame_equal(in_memory.summary, loaded.summary, check_exact=True)
    assert list(pd.read_csv("out/summary.csv").columns) == list(loaded.summary.columns)
    np.testing.assert_array_equal(loaded.example(0)["data"], in_memory.replay(0, 0).data)


def test_a_shared_call_that_raises_is_still_counted():
    @simstudy.shared
    def failing_fit(data):
        simstudy.count("fits")
        raise ValueError

    def method(data, alpha):
        with pytest.raises(ValueError):
            failing_fit(data)
        return Intervals(0.0, 1.0)

    assert simstudy.run(normal, method, replications=5, workers=1).summary["fits"].item() == 1


def test_a_generator_that_outlives_a_replication_is_refused_only_if_drawn_from():
    class Source:
        def __init__(self):
            self.generator = np.random.default_rng(0)
            self.constant = self.generator.normal()

    source = Source()
    simstudy.run(
        lambda rng: normal(rng, 3 + (source.constant > 0)), fixed, replications=5, workers=1
    )
    with pytest.raises(StudyError, match="use the function's `rng` parameter"):
        simstudy.run(normal, lambda x, a: Intervals(source.generator.normal(), 9.0), workers=1)


def test_a_method_may_fill_the_same_arrays_every_time():
    ends, extras = np.zeros((2, 1)), {}

    def reusing(data, alpha):
        ends[:, 0] = data.mean() - 0.5, data.mean() + 0.5
        extras["centre"] = data.mean()
        return Intervals(*ends, extras=extras)

    summary = simstudy.run(normal, [reusing, fixed], replications=300, workers=1).summary
    assert summary["coverage"][0] == summary["coverage"][1]
    assert summary["centre"][0] == pytest.approx(summary["bias"][1])


def test_a_method_that_ignores_the_level_or_misnames_its_guarantee_is_caught():
    def misnamed(data, alpha):
        return Intervals(0.0, 1.0, guarantee=simstudy.Guarantee(0.9, measure="simultaneous"))

    methods = {"deaf": lambda data, level=0.05: Intervals(0.0, 1.0), "misnamed": misnamed}
    methods["estimator"] = lambda data: simstudy.Estimates(data.mean())
    results = simstudy.run(normal, methods, replications=30, workers=1)
    assert "must take `alpha`" in results.failures["message"].item()
    assert "'exact simultaneous', names no measure" in results.check()[1]
    assert len(results.check()) == 2


def test_a_newcomers_wrong_answers_are_explained():
    def untargeted(data, alpha):
        return Intervals([], []) if data.y[0] > 0 else Intervals(-1.0, 1.0)

    results = simstudy.run("lasso_null", untargeted, replications=30, workers=1)
    assert 'target=simstudy.Target("projection", (columns,))' in results.failures["message"].item()
    assert "in which it gave an interval" in results.check()[0]
    results = simstudy.run("linear_prediction", untargeted, replications=30, workers=1)
    assert "return simstudy.PredictionSets" in results.failures["message"].item()


def test_a_scenario_may_pass_data_frames_and_columns():
    def scenario(rng, framed):
        X, y = rng.integers(9, size=(60, 2)), rng.normal(size=(60, 1))
        X, y = (pd.DataFrame(X), pd.Series(y[:, 0])) if framed else (X, y)
        return Draw(Prediction(X[:50], y[:50], X[50:]), np.ravel(y)[50:])

    grid = {"framed": [False, True]}
    summary = simstudy.run(scenario, "split", grid=grid, replications=20, workers=1).summary
    assert list(summary["failed"]) == [0, 0]
    assert summary["length_median"].nunique() == 1
    with pytest.raises(ValueError, match="y has 2 values where 3 are needed"):
        Prediction(np.ones((3, 1)), np.ones(2), np.ones((3, 1)))


def test_a_scenario_that_seeds_itself_is_noticed():
    scenarios = [lambda rng: normal(np.random.default_rng(1)), normal]
    scenarios += [lambda rng: Draw(np.array([rng.binomial(1, 0.3) + 0.5]), 0.0)]
    results = simstudy.run(scenarios, fixed, replications=5, workers=1)
    assert list(results.warnings["row"]) == [0]
    assert "the same data twice" in results.warnings["message"].item()


def test_in_a_large_sweep_only_the_cell_that_always_fails_is_skipped():
    def picky(data, alpha):
        return Intervals(np.nan if len(data) == 2 else -1.0, 1.0)

    results = simstudy.run(normal, [picky, fixed], grid={"n": range(1, 7)}, replications=1500)
    assert list(results.summary["replications"]) == [1500, 1500, 20] + [1500] * 9


def test_a_fixed_design_follows_the_seed():
    def scenario(rng, design_rng):
        return Draw(np.array([design_rng.random()]), 0.0)

    results = simstudy.run(scenario, first_value, grid={"seed": [0, 1]}, replications=2, workers=1)
    assert results.summary["bias"].nunique() == 2


def test_a_table_as_the_grid_has_a_cell_for_each_row():
    table = pd.DataFrame({"n": [3, 3, 9], "half": [0.5, 1.0, 1.0]})
    for grid in (table, table.to_dict("records")):
        results = simstudy.run(normal, fixed, grid=grid, replications=3, workers=1)
        assert results.summary[list(table)].equals(table)
    with pytest.raises(StudyError, match="'half' has a missing value"):
        simstudy.run(normal, fixed, grid=[{"n": 3, "half": 1.0}, {"n": 4}])
    with pytest.raises(StudyError, match="two columns called 'n'"):
        simstudy.run(normal, fixed, grid=table[["n", "n"]])


def test_a_scenario_that_forgot_the_generator_is_told_so():
    def forgetful(n=10):
        return Draw(np.zeros(n), 0.0)

    with pytest.raises(StudyError, match="first parameter, 'n', receives the random generator"):
        simstudy.run(forgetful, fixed, workers=1)
