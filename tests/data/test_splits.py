from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evoensemble.data import builtin
from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.dataset import from_frame
from evoensemble.data.sources import Reading, Split
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.utils.errors import UserError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": RNG.normal(5, 3, 120),
        "kind": RNG.choice(list("abc"), 120),
        "who": RNG.integers(20, size=120),
        "when": RNG.integers(40, size=120),
        "y": list("pq") * 59 + ["p", "rare"],
    }
)
FRAME.loc[::9, "x"] = np.nan


def parts(seed=0, set_aside=None, test_frame=None, **split):
    prepared = prepare_study_splits(
        from_frame(FRAME, "y", Reading(), "t", Split(**split), test_frame), Split(**split), seed, set_aside
    )
    return prepared.train, prepared.validation, prepared.test


def test_a_split_is_stratified_disjoint_and_keeps_a_rare_class():
    train, validation, test = parts(validation=0.1)
    assert (len(train), len(validation), len(test)) == (84, 12, 24) and 119 in train.row_ids
    assert sorted([*train.row_ids, *validation.row_ids, *test.row_ids]) == list(range(120))
    assert np.bincount(test.labels).tolist() == [12, 12] and set(test.row_ids) != set(parts(1)[2].row_ids)


def test_preprocessing_equals_scikit_learns_fitted_on_the_training_rows():
    train, _, test = parts()
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    peer = make_column_transformer((numbers, ["x"]), (OneHotEncoder(), ["kind"])).fit(FRAME.iloc[train.row_ids])
    np.testing.assert_allclose(test.features[:, [0, 2, 3, 4]], peer.transform(FRAME.iloc[test.row_ids]), atol=1e-5)
    np.testing.assert_array_equal(test.features[:, 1], FRAME["x"].isna()[test.row_ids])


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize("seed", range(4))
def test_groups_and_times_hold_for_validation_rows_too(seed, folds):
    train, validation, test = (
        set(FRAME["who"][rows.row_ids]) for rows in parts(seed, group="WHO", validation=0.1, folds=folds)
    )
    assert validation and not train & validation and not (train | validation) & test
    train, validation, test = (
        FRAME["when"][rows.row_ids] for rows in parts(seed, time="when", validation=0.05, folds=folds)
    )
    assert train.max() < validation.min() and validation.max() < test.min()


def test_each_repeat_of_k_fold_tests_every_row_once():
    first, second = ([parts(seed, folds=3)[2].row_ids.tolist() for seed in seeds] for seeds in (range(3), range(3, 6)))
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second)) == list(range(120)) and first != second


def test_a_test_file_gives_the_test_rows():
    train, _, test = parts(test_file="other", test_frame=FRAME.iloc[:7, ::-1])
    assert len(train) == 120 and test.row_ids.tolist() == list(range(120, 127))
    np.testing.assert_array_equal(test.features, train.features[:7])


def test_a_search_never_meets_the_rows_that_confirm_its_winner():
    (confirming,) = {tuple(parts(seed, "confirm", validation=0.1)[2].row_ids) for seed in range(3)}
    searches = [parts(seed, "search", validation=0.1) for seed in range(3)]
    assert not set(confirming) & {number for split in searches for rows in split for number in rows.row_ids}
    assert len({tuple(split[2].row_ids) for split in searches}) == 3


@pytest.mark.parametrize("name", [name for name, known in BUILT_IN.items() if not known.openml])
def test_built_in_sets_need_no_network(name):
    dataset = builtin.load_builtin(name)
    assert (*dataset.values.shape, dataset.encoding().outputs) == BUILT_IN[name][:3]
    if name == "heart":
        assert np.bincount(dataset.labels).tolist() == [160, 54, 35, 35, 13]
    if name.startswith("waveform"):
        assert len(dataset.values.drop_duplicates()) == (5000 if "repeated" in name else 50_000)
        np.testing.assert_allclose(
            dataset.values[dataset.labels == 1].mean().iloc[[0, 6, 8, 14]], [0, 4, 4, 1], atol=0.15
        )


def test_a_download_is_checked_and_its_failure_says_where_to_put_the_file(tmp_path, monkeypatch):
    """OpenML is a stand-in here."""
    whole = SimpleNamespace(
        data=pd.DataFrame(RNG.normal(size=(5404, 5))).add_prefix("V"), target=pd.Series(["1", "2"] * 2702)
    )
    answers = [whole, SimpleNamespace(data=whole.data[:9], target=whole.target[:9])]
    monkeypatch.setattr(datasets, "fetch_openml", lambda **_: answers.pop(0))
    builtin.download("phoneme", tmp_path / "phoneme.csv.gz")
    assert len(builtin.load_builtin("phoneme", tmp_path / "phoneme.csv.gz")) == 5404
    for said in ("has 9 rows.*but phoneme has 5404", "Put phoneme.csv.*data_dir"):
        with pytest.raises(UserError, match=said):
            builtin.download("phoneme", tmp_path / "other.csv.gz")
