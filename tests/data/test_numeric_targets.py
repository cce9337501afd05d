"""Reading a numeric target, and telling it from one of classes."""

import numpy as np
import pandas as pd
import pytest

from evoensemble.config.configuration import read_configuration
from evoensemble.data import dataset as datasets
from evoensemble.data.sources import Split, TableSource
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.utils.errors import UserError

PRICES = np.arange(60) * 37.0 + 900


def written(tmp_path, target, sep=","):
    path = tmp_path / "t.csv"
    pd.DataFrame({"x": np.arange(len(target)) % 7, "y": target}).to_csv(path, index=False, sep=sep)
    return str(path)


def read(tmp_path, target, sep=",", **options):
    return datasets.read_dataset(TableSource(path=written(tmp_path, target, sep), target="y", **options))


@pytest.mark.parametrize(
    ("texts", "values", "sep"),
    [
        ([f"${price:,.0f}" for price in PRICES], PRICES, ","),
        ([f"{price:,.0f}".replace(",", ".") + ",5" for price in PRICES], PRICES + 0.5, ";"),
        ([f"{n % 15}%" for n in range(200)], np.arange(200) % 15 / 100, ","),
        (["-", "", *map(str, PRICES), "NA"], PRICES, ","),
        (1e9 + PRICES / 1000, 1e9 + PRICES / 1000, ","),
    ],
)
def test_a_quantity_is_read_however_it_is_written(tmp_path, texts, values, sep):
    dataset = read(tmp_path, texts, sep)
    assert dataset.task == "regression" and "taken as numeric" in dataset.choice
    np.testing.assert_allclose(dataset.labels, values, rtol=1e-15)


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (np.arange(100) % 20, "classification"),
        (np.arange(100) % 21, "regression"),
        (np.arange(200) % 40, "classification"),
        (np.arange(100) % 10 / 4, "classification"),
        (np.arange(100) % 11 / 4, "regression"),
        (np.arange(3000) % 501, "regression"),
        ([f"{'V' * (n % 6 == 0)}{n % 30}.1" for n in range(90)], "classification"),
    ],
)
def test_only_what_could_not_be_classes_is_a_quantity(tmp_path, target, task):
    assert read(tmp_path, target).task == task


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ([*PRICES, "ask"], "line 62, column 'y': 'ask' is not a number"),
        ([*PRICES, np.inf], "line 62, column 'y': the value is infinite"),
        ([2.5] * 30, "is 2.5 in every row"),
        ([f"{price:,.0f}" for price in PRICES], "is ambiguous.*`decimal`"),
    ],
)
def test_a_bad_quantity_gets_one_message(tmp_path, target, said):
    with pytest.raises(UserError, match=said):
        read(tmp_path, target, task="regression")


def test_folds_test_each_row_once_and_only_training_rows_set_the_scale(tmp_path):
    dataset, tested = read(tmp_path, PRICES), []
    for seed in range(3):
        parts = prepare_study_splits(dataset, Split(folds=3), seed)
        assert parts.test.target.centre == pytest.approx(PRICES[parts.train.row_ids].mean())
        tested += parts.test.target.decode(parts.test.labels).tolist()
    np.testing.assert_allclose(sorted(tested), PRICES)


def test_planning_reads_a_table_once_and_says_what_it_took(tmp_path, monkeypatch):
    def planned(**entry):
        _, studies, notes = read_configuration({"studies": {"s": {"data": {"path": "t.csv", "target": "y"} | entry}}})
        return studies["s"].experiments[0].metric.name, " ".join(notes)

    monkeypatch.chdir(tmp_path)
    written(tmp_path, np.arange(60) % 5)
    assert planned()[0] == "accuracy" and planned(task="regression") == ("rmse", "")
    written(tmp_path, PRICES)
    first = planned()
    monkeypatch.delattr(datasets, "detect_task")
    assert planned() == first and first[0] == "rmse" and "regression" in first[1]
