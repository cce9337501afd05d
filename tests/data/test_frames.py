"""Whatever `fit` accepts, `save` and `load` keep."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

from evoensemble import EvenClassifier, EvolvedEnsembleClassifier, load
from evoensemble.cli.predict import predict_table
from evoensemble.data.io import table_file as files
from evoensemble.data.sources import Reading
from evoensemble.estimators.even.transformers import parsed

Y = np.arange(40) % 2
X = pd.DataFrame({"a": 4.0 * Y + np.linspace(0, 1, 40), "b": np.cos(np.arange(40.0))})


def fit(rows, labels, folder):
    model = EvolvedEnsembleClassifier("classic", population=12, generations=6, random_state=0).fit(rows, labels)
    model.save(folder / "model.npz")
    return model, load(folder / "model.npz")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda frame: frame.set_index("a")])
def test_any_frame_is_matched_by_name(tmp_path, convert):
    model, loaded = fit(pl.from_pandas(X), pl.Series(Y), tmp_path)
    assert model.predict(X).tolist() == loaded.predict(convert(X[["b", "a"]])).tolist() == Y.tolist()


@pytest.mark.parametrize(
    "names",
    [[("x", "mean"), ("x", "std")], [0, 1], [1, 2], [2020, 2019], ["a", 7], pd.to_datetime(["2020-01", "2020-02"])],
    ids=str,
)
def test_names_need_not_be_text(tmp_path, names):
    rows = X.set_axis(pd.Index(names), axis=1)
    model, loaded = fit(rows, Y, tmp_path)
    for predicted in (model.predict(rows), loaded.predict(rows.iloc[:, ::-1]), loaded.predict(rows.to_numpy())):
        assert predicted.tolist() == Y.tolist()


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.uint8([3, 9]),
        np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
        np.array([1, 2], "m8[h]"),
    ],
    ids=str,
)
def test_labels_keep_their_type(tmp_path, classes):
    predicted = fit(X, classes[Y], tmp_path)[1].predict(X)
    np.testing.assert_array_equal(predicted, classes[Y], strict=True)


@pytest.mark.parametrize(
    "convert", [pl.from_arrow, pa.Table.to_pandas, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_typed_columns_keep_their_meaning(convert):
    table = pa.table(
        {
            "day": [datetime.date(1970, 1, 3), datetime.date(1969, 12, 31), None],
            "moment": pa.array([0, 43_200_000, None], pa.timestamp("ms", "Asia/Tokyo")),
            "lasted": [datetime.timedelta(days=1), datetime.timedelta(seconds=-1.5), None],
            "clock": [datetime.time(0, 1), datetime.time(13), None],
            "price": pa.array(["1.125", "2.5", None]).cast(pa.decimal128(6, 3)),
            "ok": [True, False, None],
        }
    )
    expected = [[2, 0, 86_400, 60, 1.125, 1], [-1, 0.5, -1.5, 46_800, 2.5, 0], [np.nan] * 6]
    np.testing.assert_array_equal(parsed(convert(table))[1], expected)


def test_integer_categories_stay_categories():
    codes = pa.array([10, 20, None]).dictionary_encode()
    for column in (codes.to_pandas(), pd.Series(codes, dtype=pd.ArrowDtype(codes.type))):
        assert parsed(column.to_frame("code"))[1]["code"].fillna("").tolist() == ["10", "20", ""]


@pytest.mark.parametrize("rows", [X, X.assign(colour=["red", "red", "blue", "blue"] * 10)], ids=["plain", "encoded"])
def test_both_estimators_warn_once_for_a_column(tmp_path, rows):
    even = EvenClassifier([("weak", LogisticRegression(C=0.1)), ("strong", LogisticRegression())], generations=2)
    for model in (fit(rows, Y, tmp_path)[0], even.fit(rows, Y)):
        with pytest.warns(UserWarning, match="'b'.*far out of range") as heard:
            model.predict(rows.assign(b=500))
        assert len(heard) == 1


def test_predict_warns_once_for_all_its_chunks(tmp_path, monkeypatch):
    fit(X, Y, tmp_path)
    monkeypatch.setattr(files, "CELLS_AT_ONCE", 10)
    X.assign(a=X["a"] + 1000, b=X["b"].where(X.index > 20)).to_csv(tmp_path / "new.csv", index=False)
    with pytest.warns(UserWarning, match="'a'.*40 of 40") as heard:
        predict_table(tmp_path / "model.npz", tmp_path / "new.csv", Reading(), tmp_path / "out.csv", False, [])
    assert len(heard) == 1
