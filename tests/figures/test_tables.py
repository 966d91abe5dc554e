"""Tables for a journal, read back from their text and from the compiled page."""

import csv
import io
import re
import shutil
import subprocess

import pandas as pd
import pytest

import simstudy
from simstudy import Math, StudyError
from simstudy.cli.terminal import print_results
from simstudy.report.formats import Column
from simstudy.report.latex import as_latex
from simstudy.report.tables import format_number

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and poppler",
)


def lines_of(results, **options):
    return list(csv.DictReader(io.StringIO(simstudy.table(results, "csv", **options))))


def compile_tables(folder, *tables):
    """The page's text, and the same with each word's box."""
    start = r"\documentclass{article}\usepackage{booktabs}\pagestyle{empty}\begin{document}"
    text = "\n\n".join([start, *tables, r"\end{document}"])
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return [
        subprocess.check_output(
            ["pdftotext", option, "paper.pdf", "-"], cwd=folder, encoding="utf-8"
        )
        for option in ("-layout", "-bbox")
    ]


def test_each_value_stands_under_its_measure_and_method(named):
    lines = lines_of(named, measures=["bias", "coverage"], columns="method")
    assert list(lines[0]) == [
        *("n", "Effect", "Parameter", "Bias: student", "Bias: fragile"),
        *("Coverage: student", "Coverage: fragile", "Failed: fragile"),
    ]
    found = {(int(each["n"]), float(each["Effect"]), each["Parameter"]): each for each in lines}
    assert len(lines) == len(found) == 12
    for row in named.summary.itertuples():
        line = found[row.n, row.effect, row.parameter]
        assert line[f"Coverage: {row.method}"] == f"{row.coverage:.3f} ({row.coverage_se:.3f})"
        bias = line[f"Bias: {row.method}"].split()[0].replace("\N{MINUS SIGN}", "-")
        assert float(bias) == round(row.bias, len(bias.partition(".")[2]))
        assert int(line.get(f"Failed: {row.method}", 0)) == row.failed


def test_a_measure_has_even_decimals_unless_its_values_differ_too_much(named):
    def decimals(**where):
        lines = lines_of(named, measures="length_median", columns="method", where=where)
        return {len(line["Median length: student"].partition(".")[2]) for line in lines}

    assert decimals(parameter="dose") == {2}
    assert len(decimals()) > 1


def test_methods_may_head_their_measures(named):
    options = {"measures": ["bias", "coverage"], "where": {"n": 5, "effect": 0}}
    text = simstudy.table(named, "latex", columns=["method", "measure"], **options)
    assert text.splitlines()[2:5] == [
        r" & \multicolumn{2}{c}{student} & \multicolumn{3}{c}{fragile} \\",
        r"\cmidrule(lr){2-3}\cmidrule(lr){4-6}",
        r"Parameter & Bias & Coverage & Bias & Coverage & Failed \\",
    ]


@pytest.mark.parametrize("options", [{}, {"columns": "method"}, {"columns": "n"}])
def test_failures_are_shown_whichever_measures_are_chosen(named, options):
    assert "Failed" in simstudy.table(named, measures=["bias"], **options)
    assert "Failed" not in simstudy.table(named, measures=["bias"], methods="student", **options)


def test_differences_show_the_failures_of_both_methods(named):
    failed = named.summary.query("method == 'fragile'")["failed"].tolist()
    for reference, heading in (("student", "Failed"), ("fragile", "Failed in reference")):
        lines = lines_of(named, reference=reference, measures="bias_difference")
        assert [int(line[heading]) for line in lines] == failed


def test_a_cell_without_a_fit_keeps_its_failures(hopeless):
    assert "20" in [line["Failed: fragile"] for line in lines_of(hopeless, columns="method")]


def test_digits_and_errors_can_be_chosen(named):
    first = named.summary.iloc[0]
    line = lines_of(named, measures=["mse", "coverage"], digits={"coverage": 2}, errors=False)[0]
    assert line["Coverage"] == f"{first['coverage']:.2f}"
    assert line["Mean squared error"] == format_number(first["mse"], first["mse_se"]).split()[0]
    assert format_number(-0.0004, 0.01, 2) == "0.00 (0.01)"
    with pytest.raises(StudyError, match="did you mean 'coverage'"):
        simstudy.table(named, digits={"covrage": 2})


def test_tests_and_remarks_reach_the_table_and_the_terminal(tested, named, capsys):
    lines = lines_of(tested, where={"n": 5})
    assert "Rejection rate" in lines[0] and "False discovery rate" not in lines[0]
    assert [line["Verdict"] for line in lines[1:]] == ["violated", "", "", "", ""]
    assert re.search(r"\d+% failed", lines_of(named, methods="fragile")[0]["Remark"])
    print_results(named.with_measure("spread", lambda table: table["estimate"].std(), resamples=5))
    head, _, first, *rest = capsys.readouterr().out.splitlines()
    assert {"parameter", "remark", "spread"} <= set(head.split()) and "dose" in first.split()
    assert "% failed" in "".join(rest)


def test_the_notebook_counts_a_failed_fit_once(named):
    failed = named.summary.query("parameter == 'dose'")["failed"].sum()
    assert f"for {failed} failures" in named._repr_html_()


@needs_latex
def test_decimal_points_line_up(tmp_path):
    numbers = [(0.5, 0.011), (-12.345, 0.0021), (103.2, 1.5), (-0.07, 0.3)]
    cells = [format_number(*pair) for pair in numbers]
    # Spaces after the points make words of the parts, whose boxes can then be read.
    table = as_latex([Column("Bias", [*cells, "\N{INFINITY}", ""], True)])
    _, boxes = compile_tables(tmp_path, table.replace(".", r".\hspace{1em}"))
    ends = re.findall(r'xMax="([\d.]+)"[^>]*>(\(?)[^<]*\.<', boxes)
    for bracket in ("", "("):
        places = [float(place) for place, own in ends if own == bracket]
        assert len(places) == 4 and max(places) - min(places) < 0.05


@needs_latex
def test_text_stays_text_and_mathematics_is_set(tmp_path):
    names = [
        "a--b $x_1$",
        r"\input{absent}",
        '"Łódź" «ą»',
        "\u0394\u2081 ≈ ±2\u00d7",
        "\u4e2d",
        "m\ufdd0\\no\ufdd0",
    ]
    made = pd.DataFrame({"method": names * 2, "estimate": [1.0] * 6 + [2.0] * 6, "truth": 0.0})
    results = simstudy.from_table(made)
    labels = {"bias": Math(r"Bias of $\hat\beta_1$ in % & \$")}
    tables = [
        simstudy.table(results, "latex", measures="bias", labels=labels, columns=columns)
        for columns in ((), "method")
    ]
    assert r"Bias of $\hat\beta_1$ in \% \& \$" in tables[0]
    page, _ = compile_tables(tmp_path, *tables)
    assert all(text in page for text in ("a--b", "input{absent}", "[U+4E2D]"))
    assert r"| Bias of $\hat\beta_1$ in % \& \$ |" in simstudy.table(
        results, measures="bias", labels=labels
    )


def test_a_method_that_lacks_a_measure_has_no_blank_column_for_it():
    made = pd.DataFrame({"method": [*"aabb"], "estimate": 1.0, "se": [1, 1, None, None]})
    results = simstudy.from_table(made, truth=0)
    text = simstudy.table(results, measures=["bias", "coverage"], columns="method")
    assert text.startswith("| Bias: a | Bias: b | Coverage: a |\n")


def test_the_failures_of_a_reference_are_shown_where_it_has_no_such_parameter():
    made = pd.DataFrame({"method": [*"aabbbb"], "rep": [1, 2] * 3, "term": [*"xxxxyy"]})
    results = simstudy.from_table(made.assign(estimate=[1, None, 1, 2, 3, 4]), truth=0)
    text = simstudy.table(results, "csv", reference="a", measures="bias_difference")
    assert list(pd.read_csv(io.StringIO(text))["Failed in reference"]) == [1, 1]
