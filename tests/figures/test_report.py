"""Tables, the report and the gallery."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from argparse import Namespace
from html.parser import HTMLParser

import pytest

import simstudy
from simstudy import StudyError
from simstudy.config.options import Published
from simstudy.lectures import reproduce, worked_example
from simstudy.report.figures import default_figures
from simstudy.report.published import Comparison
from simstudy.report.tables import format_number


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "simstudy", *words], capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def report(awkward, tmp_path_factory):
    """Of a folder whose list of figures has been edited since the run."""
    folder = shutil.copytree(awkward[0], tmp_path_factory.mktemp("report") / "run")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["figures"] = [
        {"plot": "length", "caption": "<u>First</u>."},
        {"plot": "coverage", "name": "../../outside"},
        {"plot": "curve", "curve": "../absent"},
    ]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    code = (
        "import sys, simstudy; simstudy.load(sys.argv[1]).report();"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    return folder


def test_the_report_writes_every_format_inside_its_folder(report):
    plots = ["length", "coverage", "pivots", "pivot_difference", "zip_plot"]
    plots += ["tradeoff", "relative_length", "lollipop", "estimate_histogram"]
    expected = {f"{name}.{suffix}" for name in plots for suffix in ("png", "pdf", "svg", "csv")}
    assert {path.name for path in (report / "figures").iterdir()} == expected
    assert (report / "tables" / "differences.tex").exists()
    assert list(report.parent.iterdir()) == [report]


def test_the_page_stands_alone_and_holds_no_markup_of_the_study(report, awkward):
    page = Page((report / "report.html").read_text())
    assert page.tags.isdisjoint({"script", "b", "i", "u"})
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)
    assert {*awkward[1], "{{ 6 * 7 }} <i>about</i>"} <= set(page.texts)
    text = " ".join(page.texts)
    assert "ValueError: <script>alert(1)</script>" in text
    assert "Figure 2 of the study's list is not drawn" in text
    assert text.index("<u>First</u>.") < text.index("figures/coverage")


def test_a_linked_folder_is_not_written_through(awkward, tmp_path):
    folder = shutil.copytree(awkward[0], tmp_path / "run")
    (tmp_path / "elsewhere").mkdir()
    (folder / "figures").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(StudyError, match="is a link"):
        simstudy.load(folder).report()
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_new_report_keeps_the_users_files_and_drops_its_own(report, tmp_path):
    folder = shutil.copytree(report, tmp_path / "run")
    (folder / "figures/mine.png").write_text("mine")
    results = simstudy.load(folder)
    results.manifest.rows = results.manifest.rows[:1]
    results.report()
    assert (folder / "figures/mine.png").exists() and (folder / "figures/length.png").exists()
    assert not (folder / "figures/tradeoff.png").exists()


def test_results_in_memory_need_a_folder(single):
    with pytest.raises(StudyError, match="in memory"):
        single.report()


def test_what_is_stored_chooses_the_figures(swept, predicted):
    assert {"plot": "heatmap"} in default_figures(swept)
    assert {"plot": "example"} not in default_figures(swept)
    assert {"plot": "curve", "curve": "coverage_by_x"} in default_figures(predicted)
    assert {"plot": "zip_plot"} not in default_figures(predicted)


def test_the_notebook_shows_labels_as_text(awkward):
    folder, labels = awkward
    page = Page(simstudy.load(folder)._repr_html_())
    assert set(labels) <= set(page.texts) and "table" in page.tags


def test_digits_match_the_error():
    assert format_number(0.593012, 0.002468) == "0.5930 (0.0025)"
    assert format_number(-1234.5, 47.0) == "\N{MINUS SIGN}1234 (47)"
    assert format_number(float("inf"), float("nan")) == "\N{INFINITY}"


def test_tables_select_and_compare(swept):
    where = {"n": 10, "spread": 1.0, "law": "normal"}
    text = simstudy.table(swept, "csv", measures=["coverage"], where=where, labels={"wald": "W"})
    first = swept.summary.iloc[0]
    assert text.splitlines()[:2] == [
        "Method,Coverage",
        f"W,{format_number(first['coverage'], first['coverage_se'])}",
    ]
    paired = simstudy.table(swept, reference="wald", measures="length_ratio_median", where=where)
    assert paired.splitlines()[2:] == ["| double | 2 |"]
    with pytest.raises(StudyError, match="did you mean 'latex'"):
        simstudy.table(swept, "tex")


def test_only_an_exact_bound_is_called_guaranteed(single, predicted):
    held = simstudy.table(single, measures=["guarantee_lower"], methods=["wald"])
    assert held.splitlines()[2:] == ["| wald |  |"]
    assert "| Split | 0.9 |" in simstudy.table(predicted, measures=["guarantee_lower"])


def test_labels_stay_text_in_tables(awkward, report):
    results = simstudy.load(awkward[0])
    for text in (simstudy.table(results, "csv"), (report / "figures/coverage.csv").read_text()):
        assert [line[0] for line in csv.reader(io.StringIO(text))][1:4] == [
            "'=1+1",
            *awkward[1][1:],
        ]
    markdown, latex = (simstudy.table(results, format) for format in ("markdown", "latex"))
    assert r"| \_x \& \<b\>y\</b\> |" in markdown
    assert r"\$a\_b\$ 5\% \textbackslash{}\{\# &" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile(awkward, single, tmp_path):
    labels = {
        "wald": "[a] ~^|*",
        "double": "\N{GREEK SMALL LETTER LAMDA} \N{LESS-THAN OR EQUAL TO} 1",
    }
    tables = [
        simstudy.table(simstudy.load(awkward[0]), "latex"),
        simstudy.table(single, "latex", measures=["alpha", "bias", "length_mean"], labels=labels),
    ]
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *tables, r"\end{document}"]))
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("value", "se", "ours", "error", "outcome"),
    [
        (0.5001, 0.03, 0.64, 0.04, "agrees"),
        (0.5001, 0.03, 0.66, 0.04, "differs"),
        (2.91, None, 2.914, 0.0001, "agrees"),
        (2.91, None, 2.916, 0.0001, "differs"),
        (0.9, 0.001, 0.93, 0.001, "differs"),
        (0.5, 0.03, float("nan"), float("nan"), "not compared"),
        (0.5, None, 0.5, float("nan"), "not compared"),
    ],
)
def test_agreement_allows_for_both_errors(value, se, ours, error, outcome):
    published = Published(method="m", value=value, se=se, source="a paper")
    assert Comparison("", published, ours, error).outcome == outcome


def test_the_worked_example_agrees_and_could_differ(monkeypatch):
    assert set(worked_example.build_worked_example().columns[-1].cells) == {"agrees"}
    monkeypatch.setattr(worked_example, "PENALTY", 15.001)
    assert "differs" in worked_example.build_worked_example().columns[-1].cells


def test_reproduce_writes_an_index_and_resumes(tmp_path):
    words = ["studies=[lasso_null,airfoil]", "workers=1", "report=false", f"output={tmp_path}"]
    first = command("reproduce", *words, "replications=200")
    assert first.returncode == 0, first.stderr
    second = command("reproduce", *words, "replications=400")
    assert "Resuming: 50%" in second.stderr
    index = (tmp_path / "index.md").read_text()
    naive = simstudy.load(tmp_path / "runs/lasso_null").summary.iloc[0]
    assert "| 0.592 (" in index and format_number(naive["coverage"], naive["coverage_se"]) in index
    assert "give airfoil=FILE" in index and str(tmp_path) not in index
    images = re.findall(r"figures/[\w-]+\.png", index)
    assert len(images) > 1 and all((tmp_path / image).exists() for image in images)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("studies=[lasso_nul]", "did you mean 'lasso_null'"),
        ("alpha=0.2", "unknown key of reproduce 'alpha'"),
        ("airfoil=absent.csv", "'absent.csv' does not exist"),
        ("workers=0", "workers=0"),
        ("seed=1", "not a gallery's"),
    ],
)
def test_reproduce_refuses_before_it_runs(word, message, tmp_path):
    (tmp_path / "index.md").write_text("# My notes\n")
    with pytest.raises(StudyError, match=re.escape(message)):
        reproduce.command(Namespace(overrides=[word, f"output={tmp_path}"]))
    assert [path.name for path in tmp_path.iterdir()] == ["index.md"]
