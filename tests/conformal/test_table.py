import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy.errors import StudyError
from simstudy.scenarios.table import table
from simstudy.scenarios.table_file import read_table

CLEAN = "size,load,cost\n1,0.5,10.125\n2,1.25,-20\n3,2e-1,30\n4,7,40\n"
VALUES = [[1, 0.5, 10.125], [2, 1.25, -20], [3, 0.2, 30], [4, 7, 40]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def draw(path, seed=0, **options):
    return table(np.random.default_rng(seed), path, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("size,load,cost", " Size , LOAD ,Cost "),
        CLEAN.replace("\n2", "\n\n,,\n2") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        "Survey,,\n,,\n" + CLEAN,
    ],
)
def test_ordinary_forms_read_alike(saved, text):
    file = read_table(saved(text))
    places = [file.find(name) for name in ("size", "load", "cost")]
    assert file.numbers(places, None).tolist() == VALUES


@pytest.mark.parametrize(
    "text, options, message",
    [
        (CLEAN.replace("1.25", ""), {}, "column 'load', row 3: the value is missing"),
        (CLEAN.replace("\n2,1.25,-20", "\n\n2"), {}, "column 'load', row 4: the value is missing"),
        (CLEAN.replace("30", "n/a"), {}, "column 'cost', row 4: 'n/a'"),
        (CLEAN.replace("30", "1_000"), {}, "'1_000'"),
        (CLEAN.replace("30", "1e999"), {}, "'1e999'"),
        (CLEAN.replace("30", '"1,250"'), {}, "'1,250'"),
        (CLEAN.replace("30", "30,1"), {}, "line 4"),
        ("a;b\n1,250;2\n3;4\n", {}, "row 2: the comma in '1,250' may mark decimals or thousands"),
        ("a;b\n1.250;2,5\n3;4\n", {}, "'1.250' .* thousands separators"),
        ("A survey of loads\n" + CLEAN, {}, "skip_rows"),
        ("\n" + CLEAN, {}, "skip_rows"),
        (CLEAN.partition("\n")[2], {}, "header=false"),
        (",a,b\n0,1,2\n1,3,4\n", {}, "column 1 of .* has no name"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        ("a,b\n", {}, "no rows of data"),
        (CLEAN, {"response": "cots"}, "did you mean 'cost'"),
        (CLEAN.replace("load", "Cost"), {"response": "cost"}, "2 columns called 'cost'"),
        (CLEAN, {"log_columns": ["cost"]}, "row 3: -20 has no logarithm"),
        (CLEAN, {"tilt": {"cost": 1}}, "not a feature"),
        (CLEAN, {"tilt": {"size": 1e3}}, "smaller coefficients"),
        (CLEAN, {"features": ["cost"]}, "both the response and a feature"),
        (CLEAN, {"n": 3, "n_test": 2}, "4 rows, too few for n=3 and n_test=2"),
    ],
)
def test_faults_are_named(saved, text, options, message):
    with pytest.raises(StudyError, match=message):
        draw(saved(text), **options)


def test_each_remedy_works(saved):
    def numbers(text, decimal=None, **options):
        return read_table(saved(text), **options).numbers([0, 1], decimal).tolist()

    assert numbers("a;b\n1,250;2\n", "comma") == [[1.25, 2]]
    assert numbers("A survey\n\na,b\n1,2\n", skip_rows=2) == [[1, 2]]
    assert numbers("1\t2\n3\t4\n", header=False) == [[1, 2], [3, 4]]


def test_parquet_reads_like_text(saved, tmp_path):
    frame = pd.DataFrame(VALUES, columns=["size", "load", "cost"]).assign(note="text")
    frame.to_parquet(tmp_path / "table.parquet")
    options = {"response": "cost", "features": [1, "load"]}
    ours, text = draw(tmp_path / "table.parquet", **options), draw(saved(CLEAN))
    assert np.array_equal(ours.data.X, text.data.X) and np.array_equal(ours.truth, text.truth)
    frame.assign(load=[1, None, 2, 3]).to_parquet(tmp_path / "gap.parquet")
    with pytest.raises(StudyError, match="column 'load', row 2: the value is missing"):
        draw(tmp_path / "gap.parquet", **options)


def test_rows_are_used_once_and_a_changed_file_is_read_again(saved):
    for text, costs in (
        (CLEAN, [-20, 10.125, 30, 40]),
        (CLEAN + "5,1,50\n", [-20, 10.125, 30, 40, 50]),
    ):
        result = draw(saved(text))
        assert sorted([*result.data.y, *result.truth]) == costs


def test_tilt_draws_held_out_rows_in_proportion(saved):
    result = draw(saved(CLEAN), n=1, n_test=20_000, log_columns=["size"], tilt={"size": 2})
    sizes, counts = np.unique(np.exp(result.data.X_test[:, 0]).round(), return_counts=True)
    assert sorted([*sizes, np.exp(result.data.X[0, 0]).round()]) == [1, 2, 3, 4]
    assert_allclose(counts / 20_000, sizes**2 / np.sum(sizes**2), atol=4 * 0.5 / np.sqrt(20_000))
    ratio = result.known["likelihood_ratio"](np.log([[1.0, 1.0], [3.0, 1.0]]))
    assert ratio[1] / ratio[0] == pytest.approx(9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "rooms;price\n6;505.563\n7;612.000\n",
            "the point in '505.563' may mark decimals or thousands",
        ),
        (
            "area;price\n138,3;505.563\n99,5;612.000\n",
            "'505.563' is not .* without thousands separators",
        ),
    ],
)
def test_points_that_may_group_thousands_are_not_read_as_decimals(tmp_path, text, message):
    from simstudy.scenarios.table_file import read_table

    (tmp_path / "prices.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "prices.csv").numbers([0, 1], None)
    (tmp_path / "prices.csv").write_text("rooms,price\n6,505.563\n")
    assert read_table(tmp_path / "prices.csv").numbers([0, 1], None).tolist() == [[6, 505.563]]
