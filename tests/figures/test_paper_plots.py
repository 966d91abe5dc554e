"""Plots of named parameters, tests and factorial designs, and what they tell their reader."""

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

import simstudy
from simstudy import Math, StudyError, plot
from simstudy.cli.terminal import print_results
from simstudy.figures.requests import PLOTS, read_request
from simstudy.report.figures import draw_figures

SHARED = "Cells share random numbers"
OF_ESTIMATES = sorted({*PLOTS} - {"curve", "example", "measure", "profile"})


def written(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.mark.parametrize("name", OF_ESTIMATES)
def test_every_plot_tells_parameters_apart_and_counts_each_failure_once(named, name):
    where = {"effect": [0, 1]} if name == "heatmap" else {"n": 5, "effect": [0, 1]}
    figure = getattr(plot, name)(named, where=where, max_panels=12)
    assert set(plot.numbers(figure)["parameter"]) == {"dose", "age"}
    fits = named.summary.query("method == 'fragile' and parameter == 'dose' and effect != 0.5")
    fits = fits if name == "heatmap" else fits.query("n == 5")
    assert fits["failed"].min() > 0
    assert f"fragile, {fits['failed'].sum()} of {120 * len(fits)}" in written(figure)


def test_failures_are_marked_at_their_points(named):
    figure = plot.coverage(named, where={"n": 5, "parameter": "age"})
    (ring,) = [line for line in figure.axes[0].lines if line.get_markersize() == 8]
    rows = named.summary.query("n == 5 and parameter == 'age' and method == 'fragile'")
    assert_allclose(ring.get_xydata(), rows[["effect", "coverage"]])
    listed = plot.coverage(named, where={"n": 5, "parameter": "age", "effect": 0})
    assert f"{100 * rows['failed'].iloc[0] / 120:.3g}% failed" in written(listed)
    assert "ailed" not in written(plot.coverage(named, methods="student"))


def test_a_cell_without_a_fit_makes_no_parameter_of_its_own(hopeless):
    figure = plot.coverage(hopeless)
    assert [ax.get_title() for ax in figure.axes] == ["dose", "age"]
    assert "up to 100% in a cell" in written(figure)


def test_notes_can_move_to_the_caption(named):
    figure = plot.coverage(named, notes=False)
    assert "left out" not in written(figure) and "left out: fragile" in plot.caption(figure)


def test_a_figure_of_cells_that_share_random_numbers_says_so():
    def binomial(rng, p=0.5):
        return simstudy.Draw(data=rng.binomial(100, p) / 100, truth=p)

    def wald(data):
        return simstudy.Estimates(data, (data * (1 - data) / 100) ** 0.5)

    def figure(where=(), **settings):
        results = simstudy.run(binomial, wald, replications=10, workers=1, **settings)
        return written(plot.coverage(results, where=dict(where)))

    grid = {"p": [0.3, 0.4]}
    assert SHARED in figure(grid=grid)
    assert SHARED not in figure(grid=grid, where={"p": 0.3})
    assert SHARED not in figure(grid={"seed": [1, 2]})
    assert SHARED not in figure(grid=grid, independent_cells=True)


def test_parameters_have_their_own_units(named):
    dose, age = plot.measure(named, measure="empirical_se", where={"effect": 0}).axes
    assert dose.get_ylim()[1] < 1 < age.get_ylim()[0]
    dose, age = plot.coverage(named, where={"effect": 0}).axes
    assert dose.get_ylim() == age.get_ylim()


def test_the_nested_loop_runs_through_the_cells_in_order(named):
    figure = plot.nested_loop(
        named, measure="bias", loops=["scenario.effect", "n"], methods="student"
    )
    rows = named.summary.query("method == 'student' and parameter == 'age'")
    steps = figure.axes[1].lines[0].get_ydata()
    assert_allclose(steps, rows.sort_values(["effect", "n"])["bias"].repeat(2))
    assert "Effect: 0, 0.5, 1 n: 5, 20" in written(figure)
    outer, inner = (np.sign(np.diff(line.get_ydata()[::2])) for line in figure.axes[1].lines[-2:])
    assert list(outer) == [0, 1, 0, 1, 0] and list(inner) == [1, -1, 1, -1, 1]


def test_lollipops_run_from_the_nominal_level_to_the_value(named):
    where = {"n": 5, "effect": 0}
    figure = plot.lollipop(named, measures=["bias", "coverage"], where=where, methods="student")
    rows = named.summary.query("n == 5 and effect == 0 and method == 'student'")
    for ax, name, origin in zip(figure.axes, ["bias", "coverage"], [0, 0.95], strict=True):
        sticks = ax.lines[0].get_xdata().reshape(-1, 3)[:, :2]
        assert_allclose(sticks, np.column_stack([[origin] * 2, rows[name]]))
        assert ax.get_title() == name.capitalize()
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == ["dose", "age"]


def test_the_zip_plot_has_the_limits_of_the_coverage(single):
    heights = [line.get_ydata()[0] for line in plot.zip_plot(single, methods="wald").axes[0].lines]
    for limit in single.summary.loc[0, ["coverage_low", "coverage_high"]]:
        assert pytest.approx(100 * limit) in heights


def test_the_histogram_of_estimates(named):
    where = {"n": 5, "effect": 0, "parameter": "age"}
    shown = plot.numbers(plot.estimate_histogram(named, where=where, methods="student"))
    row = named.summary.query("n == 5 and effect == 0 and parameter == 'age'").iloc[0]
    edges = np.append(shown["start"], shown["end"].iloc[-1])
    assert_allclose(
        shown["density"],
        np.histogram(named.intervals(row.name)["estimate"], edges, density=True)[0],
    )
    assert_allclose(
        shown["law"] * np.diff(edges), np.diff(stats.norm(100, row["model_se"]).cdf(edges))
    )
    assert (shown["reference"] == 100).all()


def test_the_rank_histogram_allows_for_dependence():
    def normal(rng):
        return simstudy.Draw(data=rng.normal(), truth=0.0)

    def copies(data, count=1):
        return simstudy.Estimates(np.full(count, data), np.ones(count))

    methods = {"one": copies, "many": {"use": copies, "count": 20}}
    results = simstudy.run(normal, methods, replications=200, workers=1)
    shown = plot.numbers(plot.pivot_histogram(results, bins=5)).set_index("method")
    counts = np.histogram(results.intervals(0)["pivot"], 5, (0, 1))[0]
    assert_allclose(shown.loc["one", "density"], counts / 40)
    assert_allclose(shown.loc["one", "low"], 5 * stats.beta(counts, 201 - counts).ppf(0.025))
    # Twenty copies of one pivot say no more than one does.
    assert_allclose(shown.loc["many", "low"], shown.loc["one", "low"], rtol=0.01)


def test_power_curves_run_along_the_effect_and_include_the_null(tested):
    figure = plot.power(tested)
    assert len(figure.axes) == 4 and figure.axes[-1].get_xlabel() == "Shift"
    shown = plot.numbers(figure)
    assert_allclose(shown["value"], tested.summary["rejection_rate"])
    assert_allclose(shown.query("shift == 0")["value"], tested.summary["size"].dropna())
    assert (shown["reference"] == 0.05).all()


def test_tests_that_order_the_data_alike_have_one_adjusted_power(tested):
    shown = plot.numbers(plot.power(tested, adjusted=True)).query("shift > 0").set_index("method")
    assert_allclose(shown.loc["exact", "value"], shown.loc["liberal", "value"])
    assert shown["value"].between(0.05, 1).all()


def test_an_added_measure_and_seconds_can_be_drawn(named):
    results = named.with_measure(
        "median_estimate", lambda table: table["estimate"].median(), resamples=5
    )
    for name in ("measure", "nested_loop", "heatmap", "tradeoff"):
        shown = plot.numbers(getattr(plot, name)(results, measure="median_estimate"))
        assert_allclose(np.sort(shown["value"]), np.sort(results.summary["median_estimate"]))
    shown = plot.numbers(plot.lollipop(results, measures=["median_estimate", "seconds"]))
    assert (shown["high"] > shown["low"]).all()
    assert (shown.query("measure == 'seconds'")["value"] > 0).all()


@pytest.mark.parametrize("key", ["effect", "scenario.effect"])
@pytest.mark.parametrize("swept", ["effect", "scenario.effect"])
def test_a_key_has_the_same_spellings_in_every_option(swept, key):
    def shifted(rng, effect=0.0, n=1):
        return simstudy.Draw(data=rng.normal(effect), truth=effect)

    def unit(data):
        return simstudy.Estimates(data, 1.0)

    grid = {swept: [0.1, 0.1 + 0.2], "n": [1, 2]}
    results = simstudy.run(shifted, unit, grid=grid, replications=5, workers=1)
    labels = {key: "Gain"}
    assert plot.coverage(results, x=key, labels=labels).axes[0].get_xlabel() == "Gain"
    assert plot.heatmap(results, y=key, labels=labels).axes[0].get_ylabel() == "Gain"
    assert plot.coverage(results, panels=key, labels=labels).axes[0].get_title() == "Gain = 0.1"
    assert "Gain = 0.3" in written(plot.coverage(results, colour=key, labels=labels))
    assert len(plot.numbers(plot.coverage(results, where={key: 0.3}))) == 2
    assert "Gain = 0.1" in simstudy.table(results, columns=key, labels=labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"scenario.efect": "Gain"}}, "did you mean 'scenario.effect'"),
        ({"labels": {"studnet": "t"}}, "did you mean 'student'"),
        ({"where": {"efect": 0}}, "did you mean 'effect'"),
        ({"labels": {"n": Math("$n")}}, "a dollar sign too many"),
    ],
)
def test_an_unknown_name_is_an_error(named, options, message):
    for show in (plot.coverage, simstudy.table):
        with pytest.raises(StudyError, match=message):
            show(named, **options)


def test_only_marked_labels_are_mathematics(named):
    long = Math(r"A long name for the effect $\beta_1 + \beta_2 + \beta_3$ that is wrapped")
    labels = {"student": "$5 or $6", "dose": Math(r"\beta_1"), "effect": long}
    figure = plot.coverage(named, labels=labels, where={"n": 5}, width=3)
    assert figure.axes[0].get_title() == r"$\beta_1$"
    assert r"$\beta_1 + \beta_2 + \beta_3$" in figure.axes[-1].get_xlabel()
    assert "\n" in figure.axes[-1].get_xlabel()
    assert r"\$5 or \$6" in written(figure)
    with pytest.raises(StudyError, match=r"cannot set the label \$\\mine\$"):
        plot.coverage(named, y_label=Math(r"\mine"))
    entry = read_request({"plot": "coverage", "labels": {"dose": {"math": "x_1"}}})
    assert "$x_1$" in written(entry.draw(named))


def test_keys_may_be_called_bias_and_parameter(capsys):
    def shifted(rng, bias=0.0, parameter=1):
        return simstudy.Draw(data=rng.normal(bias, size=2), truth={"dose": 0.0, "age": 0.0})

    def unit(data):
        return simstudy.Estimates(data, [1.0, 1.0], names=["dose", "age"])

    grid = {"bias": [0.0, 1.0], "parameter": [1, 2]}
    results = simstudy.run(shifted, unit, grid=grid, replications=5, workers=1)
    assert len(plot.estimate_histogram(results, max_panels=8).axes) == 8
    print_results(results)
    for text in (simstudy.table(results), capsys.readouterr().out):
        assert text.count("dose") == 4


def test_curves_with_like_names_get_distinct_files():
    names = ["risk_by_\N{GREEK SMALL LETTER LAMDA}", "risk_by_\N{GREEK SMALL LETTER MU}"]
    names += ["Risk_by_mu", "risk by mu"]

    def constant(rng):
        return simstudy.Draw(data=rng.normal(), truth=0.0)

    def curved(data):
        extras = {name: simstudy.Curve([1, 2], [at, data]) for at, name in enumerate(names)}
        return simstudy.Estimates(data, extras=extras)

    results = simstudy.run(constant, curved, replications=5, workers=1)
    files = [each.name for each in draw_figures(results, []) if each.name.startswith("risk")]
    assert len(set(files)) == 4 and {"risk_by_lambda", "risk_by_mu"} <= set(files)


def test_every_plot_documents_its_options():
    for name, function in PLOTS.items():
        own = [key for key in function.__kwdefaults__ or () if key not in function.__doc__]
        assert "labels : dict" in function.__doc__ and not own, name
