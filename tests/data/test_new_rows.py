"""New rows are read as the training rows were."""

import datetime
import io
import json
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from evoensemble.data.cv import Splitter
from evoensemble.data.dataset import from_frame
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading, Split
from evoensemble.data.targets import ClassificationTarget
from evoensemble.members.sklearn.imported import read_predictions
from evoensemble.storage.migrations import upgrade
from evoensemble.utils.errors import UserError

NAN = np.nan


def table(cells):
    return pd.DataFrame({"x": cells})


def fitted(cells, **reading):
    """Through JSON, as in a model file."""
    preprocessing = Preprocessing.fit(*Schema.infer(table(cells), Reading(**reading), "old"))
    return Preprocessing.from_content(json.loads(json.dumps(preprocessing.content())))


def read(preprocessing, cells, **reading):
    return preprocessing.schema.parse(table(cells), Reading(**reading), "new")


def days(*dates):
    return [(datetime.date.fromisoformat(date) - datetime.date(1970, 1, 1)).days for date in dates]


@pytest.mark.parametrize(
    ("training", "reading", "cells", "expected"),
    [
        ([0.2, 0.9], {}, ["45%", "12,5 %", "0.3", "(5%)"], [0.45, 0.125, 0.3, -0.05]),
        (["1,336", "2,5"], {}, ["1.125", "1,125", "2.5", "1.125e-1"], [1.125, 1.125, 2.5, 0.1125]),
        (["1.336,5", "2.500"], {}, ["1.125", "2.5"], [1125, 2.5]),
        ([800, 9000], {}, ["1,125", "1,250.5", "1,2e3"], [1125, 1250.5, 1200]),
        (["0,5", "4.000,5"], {}, pd.Series([1.125, "1.125", Decimal("2.250")], dtype=object), [1.125, 1125, 2.25]),
        ([1, 2, -999], {"missing": ["-999"]}, ["-999.0", "-999,00", "-999.000", "7"], [NAN, NAN, NAN, 7]),
        ([1, 2, -999], {"missing": ["-999.0"]}, [-999, 7], [NAN, 7]),
        ([1, 2], {"missing": ["-99,9"]}, np.float32([-99.9, 7]), [NAN, 7]),
        (["yes", "no"], {}, ["1.0", "FALSE"], [1, 0]),
        (["25/03/2020", "01/02/2021"], {}, ["03/04/2020", "2020-03-04"], days("2020-04-03", "2020-03-04")),
        (["03/25/2020", "01/02/2021"], {}, ["03/04/2020", "03.04.2020"], days("2020-03-04", "2020-04-03")),
        (
            ["1/2/2020", "1/3/2020"],
            {"date_format": "%m/%d/%Y"},
            ["3/4/2020", "2020-05-06"],
            days("2020-03-04", "2020-05-06"),
        ),
        (["25/03/41", "01/02/97"], {}, ["03/04/55", "3 Apr 05"], days("1955-04-03", "2005-04-03")),
        (["250341", "010297"], {"date_format": "%d%m%y", "types": {"x": "date"}}, ["030455"], days("1955-04-03")),
        (["1890-01-01", "1930-01-01"], {}, ["25/03/05"], days("1905-03-25")),
        (
            ["2020-01-01", "2021-01-01"],
            {},
            ["2020-06-01T12:00+12:00", "2020-06-02T00:00"],
            days("2020-06-01", "2020-06-02"),
        ),
        (pd.to_timedelta([1, 50], "h"), {}, ["1 days 02:00:00", "26:00:00", "-1 day, 23:00:00"], [93600, 93600, -3600]),
        ([datetime.time(8), datetime.time(17)], {}, ["1:30 PM", "12:00:30 am", "13:30", ""], [48600, 30, 48600, NAN]),
    ],
)
def test_a_cell_means_the_same_alone_and_among_others(training, reading, cells, expected):
    preprocessing = fitted(training, **reading)
    np.testing.assert_allclose(read(preprocessing, cells)["x"], expected)
    np.testing.assert_allclose([read(preprocessing, cells[n : n + 1])["x"].item() for n in range(len(cells))], expected)


@pytest.mark.parametrize(
    ("training", "cells", "option", "expected"),
    [
        (["0,5", "4000,5"], ["1.125", "2.5"], {"decimal": "."}, [1.125, 2.5]),
        ([800, 9000], ["1.125"], {"decimal": ","}, [1125]),
        ([0.5, 9000], ["1.125", "2,5"], {"decimal": ","}, [1125, 2.5]),
        (
            ["2020-01-01", "2021-01-01"],
            ["03/04/2020", "25/04/2020"],
            {"date_format": "%d/%m/%Y"},
            days("2020-04-03", "2020-04-25"),
        ),
        (
            ["25/03/2020", "01/02/2021"],
            ["03/04/2020", "03/25/2020"],
            {"date_format": "%m/%d/%Y"},
            days("2020-03-04", "2020-03-25"),
        ),
    ],
)
def test_what_the_training_rows_do_not_settle_is_asked(training, cells, option, expected):
    with pytest.raises(UserError, match=f"new, line .*`{next(iter(option))}`"):
        read(fitted(training), cells)
    assert read(fitted(training), cells, **option)["x"].tolist() == expected


def test_a_percentage_where_there_were_plain_numbers_draws_a_warning():
    with pytest.warns(UserWarning, match="'x' may be on another scale"):
        read(fitted([5, 90]), ["45%"])


def test_missing_markers_can_be_overridden():
    assert read(fitted([1, 2], missing=["9"]), ["9", "8"], missing=["8"])["x"].fillna(0).tolist() == [9, 0]


def test_two_digit_years_are_never_in_the_future_in_silence():
    soon = datetime.date.today().year + 2
    schema, values = Schema.infer(table(["25/03/99", f"25/03/{soon % 100}"]), Reading(), "t")
    assert values["x"].tolist() == days("1999-03-25", f"{soon - 100}-03-25")
    assert f"{soon - 100} to 1999" in schema.notes[0]
    with pytest.raises(UserError, match="four digits"):
        read(fitted([f"{soon - 9}-01-01", f"{soon - 3}-01-01"]), [f"25/03/{soon % 100}"])


@pytest.mark.parametrize(
    ("training", "cells", "expected"),
    [
        (["3", "4", "3.0"], [3.0, 4.0], ["3", "4"]),
        (["3.0", "4.0"], ["3", "4,0"], ["3.0", "4.0"]),
        (["01", "02", "A"], [2, 1], ["02", "01"]),
        (["01", "1", "1.1", "1.10"], ["1.0", "01", "1.10", "1.1"], ["1", "01", "1.10", "1.1"]),
        (["1:30:00", "1 day, 2:00:00"], pd.to_timedelta([26, 1.5], "h"), ["1 day, 2:00:00", "1:30:00"]),
        (["2020-01-01", "2.5"], ["2,50", pd.Timestamp("2020-01-01")], ["2.5", "2020-01-01"]),
    ],
)
def test_a_category_is_the_same_however_it_is_stored(training, cells, expected):
    preprocessing = fitted(training, types={"x": "category"})
    features = preprocessing.transform(read(preprocessing, cells))
    assert [preprocessing.names[place] for place in features.nonzero()[1]] == [f"x = {name}" for name in expected]


def test_labels_and_groups_are_the_same_in_a_test_file():
    frame = pd.DataFrame({"x": [1, 5, 2, 4], "y": ["3", "3.0", "3,0", "10"], "g": ["1", "2", "1", "2"]})
    test = pd.DataFrame({"x": [1, 2], "y": ["10,0", "3.00"], "g": [2.0, 1.0]})
    dataset = from_frame(frame, "y", Reading(), "t", Split(test_file="u", group="g"), test)
    assert (dataset.classes, dataset.labels.tolist()) == (("3", "10"), [0, 0, 0, 1, 1, 0])
    assert dataset.groups.tolist() == [0, 1, 0, 1, 1, 0]


@pytest.mark.parametrize("content", ["row,prediction\n0,4.0\n1,3.0\n", "row;3.0;4.0\n0;0%;100%\n1;100%;0%\n"])
def test_imported_predictions_may_spell_classes_otherwise(tmp_path, content):
    (path := tmp_path / "p.csv").write_text(content)
    wanted = Rows(np.zeros((2, 1)), np.array([0, 1]), ClassificationTarget(("3", "4")), np.arange(2))
    assert read_predictions(str(path), wanted, np.zeros(0)).tolist() == [[0, 1], [1, 0]]


def test_declared_values_are_taken_verbatim():
    columns = {"x": ["AA", "Aa", "NA", None], "code": ["1", "2", "3", "1"], "y": ["EU", "NA", "eu", "NA"]}
    frame = pd.DataFrame(columns, dtype="category")
    frame.attrs["declared"] = list(columns)
    dataset = from_frame(frame, "y", Reading(), "t", Split())
    preprocessing = Preprocessing.fit(dataset.schema, dataset.values)
    assert dataset.classes == ("EU", "NA", "eu")
    assert preprocessing.names == ["x = missing", "x = AA", "x = Aa", "x = NA", "code = 1", "code = 2", "code = 3"]
    new = dataset.schema.parse(pd.DataFrame({"x": ["NA", "Aa"], "code": [3.0, 1.0]}), Reading(), "new")
    assert preprocessing.transform(new).nonzero()[1].tolist() == [3, 6, 2, 4]


def test_a_word_among_few_numbers_is_named():
    with pytest.raises(UserError, match="line 60, column 'x': 'two' is not a number"):
        Schema.infer(table(["1", "2", "3"] * 20 + ["two"]), Reading(), "t")
    schema = Schema.infer(table(["1", "2", "3+"] * 20), Reading(), "t")[0]
    assert schema.columns[0].kind == "category" and "line 2, column 'x': '3+'" in schema.notes[0]


@pytest.mark.parametrize(("name", "kind"), [("id", "ignore"), ("shop_id", "number")])
def test_a_repeated_identifier_points_to_group(name, kind):
    schema = Schema.infer(pd.DataFrame({name: np.arange(60) // 4}), Reading(), "t")[0]
    assert schema.columns[0].kind == kind and "`group`" in schema.notes[0]


def test_one_row_is_too_few_and_not_one_group():
    with pytest.raises(UserError, match="Too few rows"):
        Splitter(np.array([0])).folds(5, np.random.default_rng(0))


@pytest.mark.parametrize("wild", [1e99, -1e9, 99999])
def test_a_huge_cell_is_named_and_does_no_harm(wild):
    numbers = np.random.default_rng(0).uniform(0, 100, 100)
    schema, values = Schema.infer(table([*numbers, wild]), Reading(), "t")
    assert f"line 100, column 'x': {wild:g}" in schema.notes[0]
    scaled = Preprocessing.fit(schema, values).encode(values)[:, 0]
    np.testing.assert_allclose(scaled[:-1], (numbers - numbers.mean()) / numbers.std(), atol=0.05)
    assert abs(scaled[-1]) < 2


ORDINARY = {
    "bell": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "long tail": lambda rng, n: rng.pareto(1.5, n),
    "mostly zero": lambda rng, n: rng.exponential(500, n) * (rng.random(n) < 0.1),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.3, NAN, rng.random(n)),
    "many categories": lambda rng, n: np.char.add("c", rng.integers(140, size=n).astype(str)),
}


@pytest.mark.parametrize("shape", ORDINARY)
def test_ordinary_columns_are_not_clipped_and_draw_no_warning(shape):
    for rng in map(np.random.default_rng, range(5)):
        preprocessing = fitted(ORDINARY[shape](rng, 400))
        assert "bounds" not in preprocessing.steps["x"]
        with warnings.catch_warnings(action="error"):
            for count in (1, 300):
                preprocessing.transform(read(preprocessing, ORDINARY[shape](rng, count)))


@pytest.mark.parametrize(
    ("training", "cells", "said"),
    [
        (["red", "blue"], ["rot", "blau", "red"], "2 of 3 values are unseen categories, such as 'rot'"),
        (["red", "blue"], ["", "NA"], "it is empty"),
        ([0.1, 0.5, 0.9], [None, None], "it is empty"),
        ([0.1, 0.5, 0.9], [45, 0.5, -999], "2 of 3 values are far out of range"),
    ],
)
def test_unfamiliar_rows_draw_one_warning(training, cells, said):
    preprocessing = fitted(training)
    with pytest.warns(UserWarning, match=f"'x'.*{said}") as heard:
        preprocessing.transform(read(preprocessing, cells))
    assert len(heard) == 1


def test_an_older_model_keeps_its_reading():
    columns = [{"name": "x", "kind": "number", "spelling": ","}, {"name": "c", "kind": "category"}]
    steps = [("x", {"fill": 0, "centre": 0, "spread": 1, "flag": False}), ("c", {"levels": ["3", "3.0"]})]
    description = {"classes": ["a", "b"], "preprocessing": {"columns": columns, "steps": steps}}
    upgrade("pool", {"members": {"kind": "neat"}, "description": description}, version=2)
    old = Preprocessing.from_content(description["preprocessing"])
    frame = pd.read_csv(io.StringIO("x,c\n45%,3.0\n1.125,3\n1.125,3.00"), dtype=str)
    for preprocessing in (old, Preprocessing.from_content(old.content())):
        features = preprocessing.transform(preprocessing.schema.parse(frame, Reading(), "new"))
        assert features.tolist() == [[45, 0, 1], [1125, 1, 0], [1125, 0, 0]]
