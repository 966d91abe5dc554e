"""A file gives the clean file's table or a message that names the cause."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from simstudy import StudyError, read_table

CLEAN = """city,rooms,garden,sold,cost
Bern,1,TRUE,2024-01-31,10.25
Zürich,2,FALSE,2024-02-01,-20
Bern,NA,TRUE,2023-12-05,2e-1
,4,FALSE,2024-03-04,40
"""
TABLE = pd.DataFrame(
    {
        "city": ["Bern", "Zürich", "Bern", np.nan],
        "rooms": [1, 2, np.nan, 4],
        "garden": [True, False, True, False],
        "sold": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-05", "2024-03-04"]),
        "cost": [10.25, -20, 0.2, 40],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_dates(form):
    return TABLE.to_csv(index=False, date_format=form)


def assert_is_the_table(frame):
    assert_frame_equal(frame.reset_index(drop=True), TABLE, check_exact=True)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN,
        "Homes sold; a survey\n\n" + CLEAN,
        "Survey,,,,\n,,,,\n" + CLEAN,
        CLEAN.replace("\nZ", "\n\n,,,,\n  \nZ") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("NA", "."),
        CLEAN.replace("TRUE", "true"),
        CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
        TABLE.to_csv(),
        TABLE.to_csv(sep=" ", index_label=False, na_rep="NA"),
        TABLE.reset_index(names="Unnamed: 0").to_csv(),
        TABLE.set_axis(list("abcd")).to_csv(quoting=2),
        *map(with_dates, ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]),
        with_dates("%Y-%m-%dT01:00:00+01:00"),
    ],
)
def test_ordinary_forms_read_alike(saved, text):
    assert_is_the_table(read_table(saved(text)))


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN.replace(",-20", ""), "row 3 has 4 fields and row 1 has 5"),
        (CLEAN.replace("10.25", "10,25"), "row 2 has 6 fields"),
        ("a,b\n1,2,5\n2,4,5\n", "row 1 has one field fewer"),
        (CLEAN.replace("Zürich", '"Zürich'), "quotes in row 3"),
        (CLEAN.replace("40", "#DIV/0!"), "column 'cost', row 5: '#DIV/0!' is not a number"),
        (CLEAN.replace("40", "1_000"), "'1_000'"),
        (CLEAN.replace("40", '"1,250"'), "'1,250' .* thousands separators"),
        ("a,b\n1,$5\n2,$7.5\n", "row 2: '\\$5' is not a number"),
        ("a,b\n1,5 kg\n2,700 g\n", "row 2: '5 kg' is not a number"),
        ("a,b\nm,kg\n2,7\n", "row 2: 'm' .* one header row"),
        ("a;b\n1,250;2\n3;4\n", "row 2: the comma in '1,250' may mark decimals or thousands"),
        ("a;b\n6;505.563\n7;612.000\n", "the point in '505.563' may mark decimals or thousands"),
        ("n,b\n500,0.25\n1.500,0.5\n", "row 3: the point in '1.500' may mark decimals or"),
        ("n,b\n500,1\n1.500,2\n", "row 3: the point in '1.500' may mark decimals or"),
        ("b;n\n0,25;500\n0,5;1,500\n", "row 3: the comma in '1,500' may mark decimals or"),
        ("a;b\n1.250;2,5\n3;4\n", "'1.250' .* thousands separators"),
        ("a,b\n1,01/02/2024\n2,03/04/2024\n", "'01/02/2024' may give the day or the month first"),
        ("a,b\n1,13/02/2024\n2,03/14/2024\n", "row 3: '03/14/2024' is not a date like the others"),
        ("a,b\n1,13/02/24\n2,14/03/24\n", "write dates as 2024-01-31"),
        (CLEAN.replace("2024-02-01", "soon"), "row 3: 'soon' is not a date"),
        (CLEAN.replace("FALSE", "no", 1), "row 3: 'no' is neither true nor false"),
        (CLEAN.replace("Bern", "bern", 1), "row 4: 'Bern' is nearly 'bern'"),
        (CLEAN + "Total,7,,,30.45\n", "row 6 holds totals"),
        ("Exported,today\n" + CLEAN, "skip_rows"),
        ("Home,,,Sale,\n" + CLEAN, "column 2 of .* has no name"),
        (",b,c\n0.5,1,2\n1.5,2,3\n", "column 1 of .* has no name"),
        (CLEAN.partition("\n")[2], "header=false"),
        (CLEAN.encode("utf-16"), "not utf-8 text; set encoding"),
        (CLEAN.encode("cp1252"), "not utf-8 text; set encoding"),
        (CLEAN.replace("rooms", "cost"), "2 columns called 'cost'"),
        ("a,b\n", "no rows of data"),
        ("", "is it empty"),
    ],
)
def test_faults_are_named(saved, text, message):
    with pytest.raises(StudyError, match=message):
        read_table(saved(text))


@pytest.mark.parametrize(
    "text, options, rows",
    [
        ("a;b\n1,250;2\n", {"decimal": "comma"}, [[1.25, 2]]),
        ("a,b\n6,505.563\n", {}, [[6, 505.563]]),
        ("Exported,by,me\n\na,b\n1,2\n", {"skip_rows": 2}, [[1, 2]]),
        ("1\t2\n3\t4\n", {"header": False}, [[1, 2], [3, 4]]),
        ("1  2\n3 4\n", {"header": False}, [[1, 2], [3, 4]]),
        ("city,2019\nBern,4\n", {"header": True}, [["Bern", 4]]),
        ("0,1,y\n5,6,cat\n", {}, [[5, 6, "cat"]]),
        ("a:b\n1:2\n", {"delimiter": ":"}, [[1, 2]]),
        ("a,b\né,2\n".encode("cp1252"), {"encoding": "cp1252"}, [["é", 2]]),
        ("a\tb\né\t2\n".encode("utf-16"), {"encoding": "utf-16"}, [["é", 2]]),
        (
            "a,b\nAa,1\naa,3+\nNA,1\n",
            {"categorical": [1, 2]},
            [["Aa", "1"], ["aa", "3+"], ["NA", "1"]],
        ),
        (" Size A ,b,c\n1,?,3\n2,4,5\n", {"columns": [3, "size_a"]}, [[3, 1], [5, 2]]),
        ("id,tags\n1,a;b\n2,c;d\n", {}, [[1, "a;b"], [2, "c;d"]]),
        ("area, m2;price, EUR\n61,5;204019,70\n", {}, [[61.5, 204019.7]]),
        (
            "a,b\n1st,18-24\n2nd,65+\n3rd,Age 1-2\n",
            {"columns": [2]},
            [["18-24"], ["65+"], ["Age 1-2"]],
        ),
        ("a,b\n1st,-Inf\n2nd,0.1\n", {}, [["1st", -np.inf], ["2nd", 0.1]]),
    ],
)
def test_options_and_remedies(saved, text, options, rows):
    assert read_table(saved(text), **options).to_numpy().tolist() == rows


def test_doubles_come_back_to_the_last_bit(saved):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    assert np.array_equal(read_table(saved(frame.to_csv())), frame)


def test_a_workbook_reads_like_text(tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Notes": ["None"]}).to_excel(writer, sheet_name="Notes", index=False)
        TABLE.to_excel(writer, sheet_name="Homes", startrow=2, startcol=1)
    assert_is_the_table(read_table(path))
    book = openpyxl.load_workbook(path)
    copy = book.copy_worksheet(book["Homes"])
    copy.merge_cells("C6:C7")
    book["Homes"]["G5"] = "#REF!"
    book.save(path)
    with pytest.raises(StudyError, match="several sheets; set sheet"):
        read_table(path)
    with pytest.raises(StudyError, match="column 'cost', row 5: '#REF!'"):
        read_table(path, sheet="Homes")
    assert read_table(path, sheet=copy.title)["city"].tolist() == ["Bern", "Zürich", "Bern", "Bern"]


def test_parquet_keeps_its_types_and_its_named_index(tmp_path):
    TABLE.set_index("city").to_parquet(tmp_path / "table.parquet")
    assert_is_the_table(read_table(tmp_path / "table.parquet"))


def test_three_decimals_are_decimals_unless_their_column_shows_otherwise(saved):
    table = read_table(saved("a,b,c,d\n1.500,2,0,0.25\n500.000,1.125,1.500,1.500\n"))
    assert table.to_numpy().tolist() == [[1.5, 2, 0, 0.25], [500, 1.125, 1.5, 1.5]]
    assert list(read_table(saved("n,b\n500,1\n1.500,2\n"), decimal="point")["n"]) == [500, 1.5]
