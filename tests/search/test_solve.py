import math

import known_searches as known
import numpy as np
import pytest
from in_process import run_command
from scipy import optimize, special, stats

import simstudy
from simstudy.config.overrides import Span
from simstudy.parameters import Size
from simstudy.search.crossing import find_crossing
from simstudy.search.evidence import Reading
from simstudy.search.space import Range, make_axis

POWER = {"measure": "rejection_rate", "target": 0.8, "workers": 1}


def test_each_cell_has_its_sample_size_or_is_said_not_to_reach(tmp_path):
    grid, over = {"effect": [0.05, 0.2]}, {"n": (10, 2000)}
    simstudy.solve(known.two_samples, known.t_test, over=over, grid=grid, output=tmp_path, **POWER)
    results = simstudy.load(tmp_path)
    weak, usual = results.summary.to_dict("records")
    assert math.isnan(weak["n"]) and weak["outcome"] == "always below"
    # The least possible standard error is 2.
    assert abs(usual["n"] - 394) < 9 and 6 < usual["n_high"] - usual["n_low"] < 13
    assert abs(usual["rejection_rate"] - 0.8) < 4 * usual["rejection_rate_se"]
    spent = results.trials().groupby("effect")["replications"].sum() + usual["replications"]
    assert spent.between(37_000, 40_000).all()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "does not reach 0.8" in page and "is not drawn" not in page


def test_a_real_key_and_a_falling_measure():
    over = {"correlation": (0, 1)}
    row = simstudy.solve(known.clusters, known.z, over=over, target=0.8, workers=1).summary.iloc[0]
    root = optimize.brentq(lambda x: known.cluster_coverage(correlation=x) - 0.8, 0, 1)
    assert abs(row["correlation"] - root) < row["correlation_high"] - row["correlation_low"] < 0.04


def test_the_command(tmp_path):
    words = ["scenario=positive_scores", "methods=[rank_bound]", "scenario.n=interval(2,100)"]
    words += ["measure=infinite_share", "budget=2000", "report=false", "workers=1"]
    assert "target=" in run_command("solve", *words, folder=tmp_path).stderr
    done = run_command("solve", *words, "target=0.5", folder=tmp_path)
    # A conformal bound at 95% is finite from 19 values on.
    assert "reaches 0.5 at scenario.n=19 (95% interval 19 to 19)" in done.stdout, done.stderr


@pytest.mark.parametrize("over", [{"n": [10, 20]}, {"n": (10, 20), "effect": (0, 1)}])
def test_only_one_range_is_solved_for(over):
    with pytest.raises(simstudy.StudyError, match="one key with a range"):
        simstudy.solve(known.two_samples, known.t_test, over=over, **POWER)


def solve_curve(axis, share, target, budget=40_000):
    strategy, rng = find_crossing(axis, budget), np.random.default_rng(0)
    stage = next(strategy)
    while True:
        size = stage.replications
        found = rng.binomial(size, [share(value) for (value,) in stage.points]) / size
        readings = [Reading(p - target, (p * (1 - p) / size) ** 0.5, size, size) for p in found]
        try:
            stage = strategy.send(readings)
        except StopIteration as end:
            return end.value


def test_a_jump_is_found_exactly():
    solution = solve_curve(Range("n", 2, 1000, True), lambda n: 0.4 if n < 123 else 0.9, 0.8)
    assert solution == ("reached", 123, 123, 123, 123)


def test_both_sides_of_a_power_curve_are_crossings():
    solution = solve_curve(Range("d", -1, 1, False), lambda d: special.ndtr(abs(5 * d) - 2), 0.5)
    assert solution.outcome == "crossed several times" and math.isnan(solution.value)
    assert solution.low < -0.4 and solution.high > 0.4


def test_the_teeth_of_binomial_coverage_are_several_crossings():
    axis = Range("n", 5, 1000, True)
    solution = solve_curve(axis, lambda n: known.wald_coverage(n, 0.1).item(), 0.93, 400_000)
    assert solution.outcome == "crossed several times"


def test_a_measure_that_sits_on_its_target_has_no_solution():
    solution = solve_curve(Range("n", 5, 500, True), lambda n: 0.95, 0.95)
    assert solution.outcome == "undecided" and math.isnan(solution.value)


@pytest.mark.parametrize(
    ("ends", "annotation", "default", "is_whole"),
    [
        ((10.0, 99.0), Size | None, None, True),
        ((0, 40), float, 6, False),
        ((10.0, 99.0), None, 30, True),
        ((0, 40), None, 6.0, False),
        ((0.0, 0.9), None, 0, False),
        ((1, 9), None, None, True),
        ((1.0, 9.0), None, None, False),
        ((1, 9, True), float, 1.0, True),
    ],
)
def test_what_makes_a_range_whole(ends, annotation, default, is_whole):
    assert make_axis("x", Span(*ends), annotation, default).is_whole == is_whole


def test_only_the_parameter_that_was_solved_for_is_shown_with_bars_that_suit_a_share():
    @simstudy.batched
    def pair(rng, size, n=10):
        data = rng.normal(size=(2, size)) / n**0.5
        return simstudy.Draw((0.5 + data[0], data[1]), {"a": 0.5, "b": 0.0}, known={"n": n})

    @simstudy.batched
    def both(data, known_n):
        se = np.full_like(data[0], known_n**-0.5)
        return simstudy.Estimates({"a": data[0], "b": data[1]}, {"a": se, "b": se})

    keys = {"measure": "power", "target": 0.8, "budget": 4000, "workers": 1}
    results = simstudy.solve(pair, both, over={"n": (2, 500)}, parameter="a", **keys)
    assert results.summary["parameter"].tolist() == ["a"]
    assert "power for a reaches 0.8" in repr(results)
    last = simstudy.plot.numbers(simstudy.plot.profile(results)).sort_values("at").iloc[-1]
    count = int(results.trials().query("n == 500")["replications"].sum())
    wilson = stats.binomtest(count, count).proportion_ci(method="wilson")
    np.testing.assert_allclose([last["low"], last["high"]], wilson)


def test_a_percentage_and_a_key_that_a_method_lacks_are_refused():
    def scaled(data, factor=1.0):
        return simstudy.Estimates(data, factor)

    with pytest.raises(simstudy.StudyError, match="between 0 and 1"):
        simstudy.solve(known.clusters, known.z, over={"bias": (0, 1)}, target=94)
    with pytest.raises(simstudy.StudyError, match="'z' does not take 'factor'"):
        simstudy.solve(known.clusters, [scaled, known.z], over={"factor": (1, 2)}, target=0.9)
