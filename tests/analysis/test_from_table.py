"""Replications that were made elsewhere, as frames and as other programs save them."""

import re

import numpy as np
import pandas as pd
import pytest
from in_process import run_command
from scipy import stats

import simstudy
from simstudy import StudyError, from_table

# Of four intervals of `a` one covers, and of five of `b` two do. Their normal ones all cover.
MADE = pd.DataFrame(
    {
        "method": [*"aaaabbbbb"],
        "estimate": [0.1, 0.6, 0.7, 0.8, 0.1, 0.2, 0.6, 0.7, 0.8],
        "se": 1.0,
        "truth": 0.0,
    }
).assign(lower=lambda t: t["estimate"] - 0.5, upper=lambda t: t["estimate"] + 0.5)


def coverages(table, **options):
    return simstudy.performance(table, **options)["coverage"].tolist()


@pytest.mark.parametrize(
    "names",
    [
        {"lower": "Lower", "upper": "Upper", "method": "Method"},
        {"lower": "conf.low", "upper": "conf.high", "se": "std.error"},
        {"lower": "ci_lower", "upper": "CI upper", "truth": "true"},
        {"lower": "min95", "upper": "max95", "se": "stderr"},
        {"lower": "Lower 95", "upper": "Upper 95"},
        {"lower": "ll", "upper": "ul"},
    ],
)
def test_columns_are_found_under_their_usual_names(names):
    assert coverages(MADE.rename(columns=names)) == [0.25, 0.4]


def test_columns_can_be_named():
    table = MADE.rename(columns={"lower": "from", "upper": "to", "estimate": "b"}).drop(
        columns="truth"
    )
    assert coverages(table, lower="from", upper="to", estimate="B", truth=0) == [0.25, 0.4]


def test_a_key_is_spelled_as_it_was_asked_for():
    results = from_table(pd.concat([MADE.assign(N=n) for n in (5, 9)]), by="n")
    assert results.summary["n"].tolist() == [5, 5, 9, 9]


def test_row_names_without_a_heading_are_passed_over(tmp_path):
    (tmp_path / "made.txt").write_text('"estimate" "se"\n"1" 0.5 0.1\n"2" 0.7 0.1\n')
    assert from_table(tmp_path / "made.txt", truth=0).summary["bias"][0] == pytest.approx(0.6)


def test_each_method_is_scored_on_the_columns_that_it_gives():
    table = MADE.copy()
    table.loc[table["method"] == "a", "se"] = np.nan
    table.loc[table["method"] == "b", ["lower", "upper"]] = np.nan
    summary = simstudy.performance(table)
    assert summary["coverage"].tolist() == [0.25, 1] and not summary["failed"].any()


def test_a_table_of_a_run_has_the_summary_of_that_run():
    def two(rng, n=4):
        truth = {"dose": 1.0, "age": 0.0}
        return simstudy.Draw(data=rng.normal([1, 0], size=(n, 2)), truth=truth)

    def student(data, limit=np.inf):
        if data[0, 0] > limit:
            raise ValueError("no fit")
        se = stats.sem(data)
        return simstudy.Estimates(data.mean(axis=0), se, df=len(data) - 1, names=["dose", "age"])

    methods = {"all": student, "some": {"use": student, "limit": 2.0}}
    run = simstudy.run(two, methods, grid={"n": [4, 8]}, replications=60, workers=1)
    long = run.replications().filter(
        ["n", "method", "parameter", "replication", "estimate", "se", "df", "truth"]
    )
    assert run.summary["failed"].any()
    # R users often leave out the rows of a fit that failed.
    for table in (long, long.dropna(), long.sample(frac=1, random_state=0)):
        found = from_table(table, by="n")
        for kind in (lambda r: r.summary, lambda r: r.compare("all")):
            expected, got = (
                kind(r)
                .drop(columns="scenario")
                .set_index(["n", "method", "parameter"])
                .sort_index()
                for r in (run, found)
            )
            pd.testing.assert_frame_equal(got, expected, check_like=True)


def test_a_method_that_stopped_early_or_has_its_own_numbers_has_not_failed():
    for numbers in ([1, 2, 3, 4, 1, 2, 3, 4, 5], range(9)):
        summary = from_table(MADE.assign(rep=numbers)).summary
        assert summary[["replications", "failed"]].to_numpy().tolist() == [[4, 0], [5, 0]]
    assert from_table(MADE.assign(rep=[1, 2, 4, 5, 1, 2, 3, 4, 5])).summary["failed"].tolist() == [
        1,
        0,
    ]


def test_a_parameter_without_errors_does_not_fail_the_others():
    table = pd.DataFrame({"term": ["slope", "variance"] * 3, "estimate": [1.0, 2, 1, 3, 9, 4]})
    table["se"] = [1, np.nan] * 3
    summary = from_table(table, truth={"slope": 1, "variance": 2}).summary.set_index("parameter")
    assert summary.loc["slope", "coverage"] == pytest.approx(2 / 3)
    assert summary.loc["variance", "bias"] == 1 and not summary["failed"].any()


def test_the_design_may_hold_scenarios_levels_and_a_factor_called_df():
    table = pd.concat([MADE.assign(scenario=s, alpha=a, df=a) for s in "xy" for a in (0.05, 0.9)])
    results = from_table(table.drop(columns=["lower", "upper"]), by=["scenario", "alpha", "df"])
    assert results.summary.query("method == 'a'")["coverage"].tolist() == [1, 0.25] * 2
    assert len(simstudy.plot.coverage(results).axes) == 2


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([MADE.assign(n=n) for n in (5, 9)]), {}, "as in by=['n']"),
        (pd.concat([MADE.assign(n=n, rep=range(9)) for n in (5, 9)]), {}, "perhaps by=['n']"),
        (MADE.assign(Lower=0.0), {}, "both 'lower' and 'Lower' may be the lower"),
        (MADE.drop(columns="upper"), {}, "need a column 'upper'"),
        (MADE.assign(upper=np.nan), {}, "gives 'lower' but never 'upper'"),
        (MADE, {"lower": "upper", "upper": "lower"}, "in row 0; that is above the upper limit"),
        (MADE.assign(truth=[0, 0, None] * 3), {}, "column 'truth' is empty in row 2"),
        (MADE.assign(method=["a", None, "b"] * 3), {}, "column 'method' is empty in row 1"),
        (MADE.assign(term="x"), {"truth": {"y": 0}}, "the truth has no parameter 'x'"),
        (MADE, {"se": "stde"}, "unknown column 'stde'"),
        (MADE, {"estimates": "b"}, "did you mean 'estimate'"),
        (MADE, {"alpha": 95}, "alpha"),
        (MADE[:0], {}, "no rows"),
    ],
)
def test_what_is_amiss_is_named(table, options, message):
    with pytest.raises(StudyError, match=re.escape(message)):
        from_table(table, **options)


@pytest.mark.parametrize(
    "text",
    [
        '"","method","lower","upper"\n"1","a",-0.5,0.5\n"2","a",0.25,Inf\n"3","a",NA,NA\n',
        '"";"method";"lower";"upper"\n"1";"a";-0,5;0,5\n"2";"a";0,25;Inf\n"3";"a";NA;NA\n',
        '"method" "lower" "upper"\n"a" -0.5 0.5\n"a" 0.25 Inf\n"a" NA NA\n',
        "method\tlower\tupper\r\na\t-.5\t.5\r\na\t.25\t1.00e+02\r\na\t.\t.\r\n",
        "\ufeffMethod,Lower,Upper,Run on\na,-0.5,0.5,1/2/24\na,0.25,9,2/1/24\na,,,\n,,,\n",
    ],
    ids=["write.csv", "write.csv2", "write.table", "Stata", "spreadsheet"],
)
def test_files_of_other_programs(text, tmp_path):
    (tmp_path / "made.csv").write_bytes(text.encode())
    summary = from_table(tmp_path / "made.csv", truth=0).summary
    assert summary[["replications", "failed", "coverage"]].to_numpy().tolist() == [[3, 1, 0.5]]


def test_the_command_audits_a_file(tmp_path):
    pd.concat([MADE.rename(columns={"lower": "from here"})] * 20).to_csv(
        tmp_path / "m.csv", index=False
    )
    words = ["m.csv", "lower=from here", "alpha=0.1", "truth=0"]
    done = run_command("report", *words, "output=audit", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "alpha = 0.1" in done.stdout and "from here (as lower)" in done.stdout
    assert pd.read_csv(tmp_path / "audit/summary.csv")["coverage"].tolist() == [0.25, 0.4]
    assert (tmp_path / "audit/figures/zip_plot.pdf").exists()
    assert "made elsewhere" in (tmp_path / "audit/report.html").read_text(encoding="utf-8")
    assert run_command("check", *words, folder=tmp_path).returncode == 1
    assert "holds other files" in run_command("report", *words, "output=.", folder=tmp_path).stderr


def test_outside_replications_cannot_be_replayed():
    with pytest.raises(StudyError, match="made elsewhere"):
        from_table(MADE).replay(0, 0)


@pytest.mark.parametrize("others", [{}, {"rep": range(100)}, {"rep": range(100), "method": "a"}])
def test_cells_are_not_pooled_with_one_method_or_one_numbering_throughout(others):
    table = pd.DataFrame({"n": np.repeat([10, 20], 50), "estimate": 1.0, **others})
    with pytest.raises(StudyError, match=r"several cells.*by=\['n'\]"):
        from_table(table, truth=0)
    assert len(from_table(table, truth=0, by=[]).summary) == 1
