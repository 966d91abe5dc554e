"""What the plots draw, read back from their numbers and from matplotlib's objects."""

import itertools
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

import simstudy
from simstudy import StudyError, plot
from simstudy.contracts.data import Stream
from simstudy.figures import examples, histograms
from simstudy.figures.requests import PLOTS, check_figures
from simstudy.figures.scales import Scale
from simstudy.figures.style import journal_style
from simstudy.figures.view import View


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def drawn_boxes(figure, monkeypatch):
    """The text and the box of everything that is written when the figure is drawn."""
    boxes, draw = {}, Text.draw

    def noting(text, renderer):
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer).padded(-1)
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", noting)
    with journal_style():
        FigureCanvasAgg(figure).draw()
    return boxes


def test_coverage_shows_the_summary(single):
    figure = plot.coverage(single)
    rows = single.summary.iloc[:3]
    expected = rows[["coverage", "coverage_low", "coverage_high"]]
    assert_allclose(plot.numbers(figure)[["value", "low", "high"]], expected)
    dots = [line.get_xdata()[0] for line in figure.axes[0].lines if line.get_marker() in "osD"]
    assert_allclose(dots, rows["coverage"])
    assert [0.95, 0.95] in [list(line.get_xdata()) for line in figure.axes[0].lines]
    assert "No results from broken." in texts(figure)


def test_a_sweep_lays_itself_out(swept):
    figure = plot.coverage(swept)
    assert [ax.get_title() for ax in figure.axes] == [
        f"spread = {spread}, law = {law}" for spread in (1, 2) for law in ("normal", "laplace")
    ]
    last = figure.axes[-1]
    assert (last.get_xlabel(), last.get_xscale()) == ("n", "log")
    rows = swept.summary.query("spread == 2 and law == 'laplace' and method == 'wald'")
    (line,) = [line for line in last.lines if line.get_marker() == "o"]
    assert_allclose(line.get_xydata(), rows[["n", "coverage"]])


def test_the_layout_can_be_overridden(swept):
    labels = {"wald": "Wald's", "spread": "Scale", "coverage": "Hit rate"}
    figure = plot.coverage(
        swept, x="spread", colour="n", where={"law": "normal"}, labels=labels, width=5
    )
    assert [ax.get_title() for ax in figure.axes] == ["Wald's", "double"]
    assert {"Scale", "Hit rate", "n = 640"} <= set(texts(figure))
    assert figure.get_figwidth() == 5


def test_a_key_may_be_named_like_a_column_of_the_figure():
    def shifted(rng, value=0.0):
        return simstudy.Draw(data=value, truth=0.0)

    def around(data, alpha):
        return simstudy.Intervals(data - 2.5, data + 2.5)

    results = simstudy.run(shifted, around, grid={"value": [2, 3]}, replications=2, workers=1)
    shown = plot.numbers(plot.coverage(results))
    assert shown[["swept:value", "value"]].to_numpy().tolist() == [[2, 1], [3, 0]]


def test_left_out_panels_are_counted(swept):
    figure = plot.pivots(swept)
    assert len(figure.axes) == 6
    assert any(text.startswith("6 of 16 panels") for text in texts(figure))
    assert len(plot.pivots(swept, max_panels=16).axes) == 16
    one_cell = texts(plot.zip_plot(swept, max_panels=2))
    assert "2 of 32 panels are shown: n = 10, spread = 1, law = normal." in one_cell


def test_a_method_keeps_its_look(swept):
    def looks(**options):
        lines = plot.coverage(swept, **options).legends[0].legend_handles
        return [(line.get_color(), line.get_marker()) for line in lines[:-1]]

    first, second = looks()
    assert first[0] != second[0] and first[1] != second[1]
    assert looks(methods="double") == [second]
    assert looks(methods="double", order=["double"]) == [first]


def test_infinite_lengths_are_shown_and_spare_the_axis(single):
    figure = plot.length(single)
    share = single.summary.loc[2, "infinite_share"]
    assert {"Infinite", f"{100 * share:.3g}% infinite"} <= set(texts(figure))
    assert plot.numbers(figure).loc[2, "high"] == np.inf
    assert figure.axes[0].get_xscale() == "log"
    assert figure.axes[0].get_xlim()[1] < 1e7


@pytest.mark.parametrize("far", [1e4, 1e300, np.inf])
def test_one_far_value_does_not_stretch_an_axis(far):
    scale = Scale.fit([-1, 0, 1, 2, 3, 4, far])
    assert scale.low < -1 and 4 < scale.high < 6


def test_a_low_share_is_never_off_the_scale():
    assert Scale.fit([0.95] * 20 + [0.01], log=False).low < 0.01


def test_relative_lengths(single):
    assert_allclose(
        plot.numbers(plot.relative_length(single)).loc[0, "value":"high"].astype(float), 2
    )
    over_naive = plot.numbers(plot.length_over_naive(single))
    assert_allclose(over_naive[["low", "value", "high"]], [[1] * 3, [2] * 3])


def test_the_fitted_rate(swept):
    figure = plot.measure(swept, measure="length_mean", rate=True)
    assert_allclose(plot.numbers(figure)["slope"], -0.5, atol=0.05)
    assert any(text.startswith("wald (slope \N{MINUS SIGN}0.") for text in texts(figure))


def test_pivot_plots(single):
    ecdf = single.pivot_ecdf(0)
    shown = plot.numbers(plot.pivot_difference(single, methods="wald"))
    expected = ecdf[["ecdf", "low", "high"]].sub(ecdf["t"], axis=0)
    assert_allclose(shown[["value", "low", "high"]], expected)


def test_the_zip_opens_at_the_coverage(single):
    shown = plot.numbers(plot.zip_plot(single))
    for row, (_, lines) in enumerate(shown.groupby("method", sort=False)):
        assert lines["covered"].is_monotonic_decreasing
        assert abs(lines["covered"].mean() - single.summary.loc[row, "coverage"]) <= 0.0051


def test_heat_map_cells_lie_at_their_keys(swept):
    figure = plot.heatmap(swept, measure="length_median", where={"law": "normal"}, methods="wald")
    rows = swept.summary.query("law == 'normal' and method == 'wald'")
    expected = rows.pivot(index="spread", columns="n", values="length_median")
    assert_allclose(figure.axes[0].collections[0].get_array(), expected)
    assert [t.get_text() for t in figure.axes[0].get_xticklabels()] == ["10", "40", "160", "640"]


def test_coverage_follows_its_beta_law(predicted):
    shown = plot.numbers(plot.distribution(predicted))
    law = stats.beta(46, 5)
    widths = shown["end"] - shown["start"]
    assert_allclose(shown["law"] * widths, law.cdf(shown["end"]) - law.cdf(shown["start"]))
    assert_allclose((shown["density"] * widths).sum(), 1)


def test_counted_coverage_follows_the_beta_binomial_law():
    covered = np.arange(10.0, 21)
    sample = pd.DataFrame({"covered": covered, "coverage": covered / 20, "count": 20.0})
    law = histograms._find_coverage_law(sample, 9, 1)
    shown = histograms._bin_values(np.tile(covered / 20, 20), Scale(0.5, 1), law)
    assert_allclose(shown["law"] / 20, stats.betabinom(20, 9, 1).pmf(covered))


def test_the_example_and_its_curve(predicted):
    arrays, shown = predicted.example(0), plot.numbers(plot.example(predicted))
    assert_allclose(shown["x"], arrays["data.X_test"][shown["point"], 0])
    assert_allclose(shown["upper"], arrays["answer.upper"][shown["point"]])
    curve = plot.numbers(plot.curve(predicted, curve="coverage_by_x"))
    assert_allclose(curve["value"], predicted.curve(0, "coverage_by_x")["value"])
    assert (curve["reference"] == 0.9).all()


@pytest.mark.parametrize(
    ("folder", "along"), [("online", "Step"), ("functional", "t"), ("conformal", None)]
)
def test_examples_stored_by_the_first_release_are_drawn(folder, along):
    results = simstudy.load(Path(__file__).parents[1] / "stored_runs/format_1_answers" / folder)
    figure = plot.example(results)
    assert len(plot.numbers(figure)) and along in (None, figure.axes[-1].get_xlabel())


def test_sets_for_a_stream_are_drawn_along_time():
    sets = simstudy.PredictionSets(np.zeros(2), np.ones(2))
    assert sets.picture(Stream(np.ones((4, 1)), np.ones(4), history=2)) == "steps"
    assert sets.picture(simstudy.Prediction(np.ones((4, 1)), np.ones(4), np.ones((2, 1)))) == "sets"


def test_a_study_can_list_every_plot():
    assert {*PLOTS, "save", "numbers", "caption"} == set(plot.__all__)


def test_an_outcome_in_a_gap_is_missed():
    arrays = {
        "picture": np.array("sets"),
        "truth.y": np.array([1.5, 2.5]),
        "answer.lower": np.zeros(2),
        "answer.upper": np.full(2, 3.0),
        "answer.gaps.point": np.array([0, 1]),
        "answer.gaps.start": np.ones(2),
        "answer.gaps.end": np.full(2, 2.0),
    }
    pieces = examples._sets(arrays, None)[1][["lower", "upper", "covered"]].to_numpy().tolist()
    assert pieces == [[0, 1, False], [2, 3, False], [0, 1, True], [2, 3, True]]


def test_long_runs_are_read_only_in_part(single):
    view = View.of(single, {})
    assert len(view.first_replications(50).intervals(0)) == 50
    assert view.notes == ["From the first 50 replications."]
    assert len(single.intervals(0)) == 200


@pytest.mark.parametrize(
    ("study", "name"),
    [
        *(("crowded", name) for name in ("coverage", "length", "zip_plot")),
        *(("swept", name) for name in ("tradeoff", "heatmap", "pivot_difference")),
        *(("single", name) for name in ("coverage", "length")),
    ],
)
def test_no_text_overlaps_or_leaves_the_figure(study, name, request, monkeypatch):
    figure = getattr(plot, name)(request.getfixturevalue(study))
    boxes = drawn_boxes(figure, monkeypatch)
    for (one, box), (other, other_box) in itertools.combinations(boxes.items(), 2):
        assert not box.overlaps(other_box), (one, other)
    for text, box in boxes.items():
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), text


def test_plots_into_the_users_axes(single, swept):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert plot.coverage(single, left) is figure
    plot.pivots(single, ax=right)
    assert figure.axes == [left, right] and right.get_legend() is not None
    assert set(plot.numbers(figure)["plot"]) == {1, 2}
    with pytest.raises(StudyError, match=r"4 panel\(s\) \(spread, law\), but `ax` has 1"):
        plot.coverage(swept, left)


def test_saving_embeds_fonts_and_leaves_no_state(single, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        before = dict(matplotlib.rcParams.copy().items())
        paths = plot.save(plot.coverage(single), tmp_path / "one")
        assert dict(matplotlib.rcParams.copy().items()) == before
    assert [path.name for path in paths] == ["one.png", "one.pdf", "one.svg", "one.numbers.csv"]
    pdf = paths[1].read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert_allclose(pd.read_csv(paths[3])["value"], single.summary["coverage"].dropna())


@pytest.mark.parametrize("name", ["coverage", "pivots", "zip_plot"])
def test_labels_stay_text(awkward, name, monkeypatch):
    folder, labels = awkward
    figure = getattr(plot, name)(simstudy.load(folder))
    written = []
    renderer = type(FigureCanvasAgg(figure).get_renderer())
    monkeypatch.setattr(
        renderer, "draw_text", lambda *a, ismath, mtext: written.append((a[4], ismath))
    )
    figure.canvas.draw()
    assert {(label, False) for label in labels} <= set(written)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"plot": "os.system"}, "unknown plot 'os.system'"),
        ({"plot": "save"}, "unknown plot 'save'"),
        ({"measure": "fdr"}, "`plot` is missing"),
        ({"plot": "coverage", "color": "n"}, "did you mean 'colour'"),
        ({"plot": "curve"}, "'curve' is missing"),
        ({"plot": "length", "rate": True}, "unknown option 'rate'"),
        ({"plot": "length", "name": "../up"}, "name='../up'"),
        ({"plot": "length", "limits": [2, 1]}, "increasing"),
        ({"plot": "example", "feature": 0}, "feature=0"),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(StudyError, match=f"figure 2 of .*{re.escape(message)}"):
        check_figures([{"plot": "coverage"}, entry])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("coverage", {"x": "m"}, "unknown key 'm'"),
        ("coverage", {"methods": ["wlad"]}, "did you mean 'wald'"),
        ("coverage", {"where": {"alpha": 0.5}}, "no cell matches"),
        ("measure", {"measure": "lenght_mean"}, "did you mean 'length_mean'"),
        ("measure", {"measure": "mse", "rate": True}, "numeric swept key"),
        ("heatmap", {}, "two swept keys"),
        ("example", {}, "no stored prediction sets"),
    ],
)
def test_a_plot_that_does_not_fit_says_why(single, name, options, message):
    with pytest.raises(StudyError, match=message):
        getattr(plot, name)(single, **options)


def test_checking_a_list_does_not_import_matplotlib():
    code = (
        "import sys; from simstudy.figures.requests import check_figures;"
        "check_figures([{'plot': 'coverage'}]); sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
