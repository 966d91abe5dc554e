import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from simstudy import StudyError, run
from simstudy.methods.classification.entries import lac
from simstudy.methods.common.splitting import random_split
from simstudy.methods.conformal.entries import split
from simstudy.scenarios.table import table

CLEAN = "size,load,cost\n1,0.5,10.125\n2,1.25,-20\n3,2e-1,30\n4,7,40\n"
VALUES = [[1, 0.5, 10.125], [2, 1.25, -20], [3, 0.2, 30], [4, 7, 40]]


def draw(path, seed=0, **options):
    return table(np.random.default_rng(seed), path, **options)


@pytest.mark.parametrize(
    "text, options, message",
    [
        (CLEAN.replace("30", "n/a"), {}, "column 'cost', row 4: the value is missing"),
        (CLEAN.replace("1.25", ""), {"tilt": {"load": 1}}, "'load', row 3: the value is missing"),
        (CLEAN.replace("30", "1e999"), {}, "row 4: inf is not a finite number"),
        (CLEAN, {"response": "cots"}, "did you mean 'cost'"),
        (CLEAN.replace("load", "cost"), {"response": "cost"}, "2 columns called 'cost'"),
        (CLEAN, {"log_columns": ["cost"]}, "row 3: -20.0 has no logarithm"),
        ("a,b\nx,1\ny,2\n", {"log_columns": ["a"]}, "'x' is not a number, which a logarithm"),
        ("a,b\nx,1\ny,2\n", {"tilt": {"a": 1}}, "'x' is not a number, which a tilt"),
        ("a,b\n1,2024-01-01\n2,2024-01-02\n", {}, "not a number, which a response"),
        (CLEAN, {"tilt": {"cost": 1}}, "not a feature"),
        (CLEAN, {"tilt": {"size": 1e3}}, "smaller coefficients"),
        (CLEAN, {"features": ["cost"]}, "both the response and a feature"),
        (CLEAN, {"n": 3, "n_test": 2}, "4 rows, too few for n=3 and n_test=2"),
    ],
)
def test_faults_are_named(saved, text, options, message):
    with pytest.raises(StudyError, match=message):
        draw(saved(text), **options)


def test_commas_in_names_and_numbers_do_not_split_a_file_of_semicolons(saved):
    text = "area, m2;price, EUR\n61,5;204019,70\n80,0;311000,25\n"
    result = draw(saved(text), features=[1])
    assert sorted([*result.data.y, *result.truth]) == [204019.7, 311000.25]
    assert sorted([*result.data.X[:, 0], *result.data.X_test[:, 0]]) == [61.5, 80]


def test_row_labels_are_no_feature_but_keep_their_number(saved):
    clean = draw(saved(CLEAN)).data
    path = saved(pd.DataFrame(VALUES, columns=["size", "load", "cost"]).to_csv())
    for data in (draw(path).data, draw(path, features=[2, 3], response=4).data):
        assert np.array_equal(data.X, clean.X) and np.array_equal(data.y, clean.y)


def test_parquet_reads_like_text(saved, tmp_path):
    frame = pd.DataFrame(VALUES, columns=["size", "load", "cost"]).assign(note="text")
    frame.to_parquet(tmp_path / "table.parquet")
    options = {"response": "cost", "features": [1, "load"]}
    ours, text = draw(tmp_path / "table.parquet", **options), draw(saved(CLEAN))
    assert np.array_equal(ours.data.X, text.data.X) and np.array_equal(ours.truth, text.truth)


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


@pytest.fixture(scope="module")
def homes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, 80).round(1),
            "city": rng.choice(["Basel", "Bern", "Chur"], 80),
            "garden": rng.random(80) < 0.5,
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 80), "D"),
            "rooms": rng.integers(1, 4, 80),
        }
    )
    days = (frame["sold"] - frame["sold"].min()).dt.days
    price = frame["area"] + 40 * (frame["city"] == "Bern") + 20 * frame["garden"] + days
    return frame.assign(price=(price + rng.normal(size=80)).round(2))


SAVERS = {
    "pandas.csv": lambda frame, path: frame.to_csv(path),
    "blank.csv": lambda frame, path: path.write_text("\n" + frame.to_csv(index=False)),
    "excel.csv": lambda frame, path: path.write_text(
        "sep=;\n" + frame.to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y").upper()
    ),
    "homes.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "homes.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_factors_booleans_and_dates_give_the_interval_computed_by_hand(homes, tmp_path, name):
    SAVERS[name](homes, tmp_path / name)
    sets = split(draw(tmp_path / name).data, 0.1, 5)
    days = (homes["sold"] - homes["sold"].min()).dt.days
    X = pd.get_dummies(homes.drop(columns="price").assign(sold=days)).to_numpy(float)
    order, y = np.random.default_rng(0).permutation(80), homes["price"].to_numpy()
    train, calibration = (order[rows] for rows in random_split(40, 0.5, 5))
    fitted = X @ np.linalg.lstsq(X[train], y[train])[0]
    half = np.sort(np.abs(y - fitted)[calibration])[18]
    assert half < 4
    assert_allclose(sets.upper, fitted[order[40:]] + half)


def test_missing_features_reach_the_learner_by_name(homes, saved):
    path = saved(homes.assign(area=homes["area"].where(homes.index % 9 > 0)).to_csv(na_rep="NA"))
    data = draw(path).data
    learner = make_pipeline(make_column_transformer((SimpleImputer(), ["area"])), Ridge())
    assert np.isfinite(split(data, 0.1, 0, learner).lengths()).all()
    with pytest.raises(ValueError, match=r"column 'area' .* is missing"):
        split(data, 0.1, 0)


@pytest.mark.parametrize(
    "options, classes",
    [
        ({"response": "city"}, ["Basel", "Bern", "Chur"]),
        ({"response": "garden"}, [False, True]),
        ({"response": "rooms", "categorical": ["rooms"]}, [1, 2, 3]),
    ],
)
def test_a_categorical_response_has_the_classes_of_the_whole_file(homes, saved, options, classes):
    result = draw(saved(homes.to_csv()), n=2, **options)
    assert result.data.classes.tolist() == result.truth.classes.tolist() == classes
    assert sorted([*result.data.y, *result.truth.y]) == sorted(homes[options["response"]])
    assert lac(result.data, 0.1, 0).mask.shape == (78, len(classes))


def test_classes_coded_as_numbers_get_advice(saved):
    with pytest.raises(StudyError, match="list the response in `categorical`"):
        run(scenario="table", path=saved(CLEAN), methods=["lac"], workers=1)


@pytest.mark.parametrize(
    "response, method, preset", [("cost", "split", "forest"), ("kind", "lac", "forest_classifier")]
)
def test_the_forest_presets_take_a_text_factor(saved, response, method, preset):
    rows = "".join(f"{'ab'[i % 2]},{'xy'[i % 2]},{10.5 * (i % 2)}\n" for i in range(600))
    table = {"path": saved("town,kind,cost\n" + rows), "response": response, "features": ["town"]}
    results = run("table", [method], learner=preset, replications=2, workers=1, **table)
    row = results.summary.iloc[0]
    assert row.failed == 0 and row.coverage == 1 and row.length_mean <= 1
