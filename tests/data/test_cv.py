"""The splitter lets nothing of the test rows into the training rows, and copies of a row count as one case."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit

from evoensemble.data.cv import Splitter
from evoensemble.data.duplicates import group_copies
from evoensemble.utils.errors import UserError


@st.composite
def splitters(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = draw(st.integers(40, 200))
    groups = rng.integers(draw(st.integers(8, 60)), size=rows) if draw(st.booleans()) else None
    times = rng.integers(draw(st.integers(6, 300)), size=rows) if draw(st.booleans()) else None
    return Splitter(rng.integers(draw(st.integers(1, 4)), size=rows), groups, times)


@given(splitters(), st.integers(0, 100))
def test_no_row_group_or_later_time_is_on_both_sides(splitter, seed):
    rng = np.random.default_rng(seed)
    for train, test in [splitter.holdout(0.25, rng), *splitter.folds(3, rng)]:
        assert len(train) and len(test)
        assert not np.isin(test, train).any()
        if splitter.groups is not None:
            assert not np.isin(splitter.groups[test], splitter.groups[train]).any()
        if splitter.times is not None:
            assert splitter.times[train].max() < splitter.times[test].min()


@given(splitters(), st.integers(2, 10))
def test_a_partition_keeps_each_group_in_one_part(splitter, count):
    assume(splitter.groups is not None)
    parts = splitter.partition(count, np.random.default_rng(0))
    assert 2 <= len(np.unique(parts)) <= count
    assert (pd.Series(parts).groupby(splitter.groups).nunique() == 1).all()


def test_plain_folds_and_folds_in_time_are_scikit_learns():
    classes = np.random.default_rng(0).integers(3, size=90)
    state = int(np.random.default_rng(5).integers(2**32))
    cases = [
        (Splitter(classes), StratifiedKFold(4, shuffle=True, random_state=state)),
        (Splitter(classes, times=np.arange(90)), TimeSeriesSplit(4)),
    ]
    for ours, theirs in cases:
        np.testing.assert_equal(ours.folds(4, np.random.default_rng(5)), list(theirs.split(classes, classes)))


def test_the_groups_of_a_rare_class_are_spread_over_the_folds():
    groups = np.arange(200) // 4
    classes = np.isin(np.arange(200), [3, 41, 83, 122, 190]).astype(int)
    for seed in range(5):
        folds = Splitter(classes, groups).folds(5, np.random.default_rng(seed))
        assert [classes[fold.test].sum() for fold in folds] == [1] * 5


def test_groups_that_come_and_go_lose_no_row_to_a_cut_in_time():
    times = np.arange(100)
    train, test = Splitter(np.zeros(100, int), times // 5, times).holdout(0.2, np.random.default_rng(0))
    assert train.tolist() == list(range(80))
    assert test.tolist() == list(range(80, 100))


@pytest.mark.parametrize("role", ["group", "time"])
def test_rows_that_cannot_be_cut_name_the_setting(role):
    with pytest.raises(UserError, match=f"all of one {role}.*`{role}`"):
        Splitter(np.arange(20) % 2, **{f"{role}s": np.zeros(20, int)}).holdout(0.2, np.random.default_rng(0))


def measurements(rng):
    return pd.DataFrame(rng.normal(size=(150, 3)).round(2))


def one_measurement(rng):
    return pd.DataFrame(rng.normal(size=(150, 1)))


def many_answers(rng):
    return pd.DataFrame(rng.choice(["yes", "no"], (150, 25)))


def few_answers(rng):
    return pd.DataFrame(rng.integers(2, size=(150, 10))).drop_duplicates()


def gappy(rng):
    return measurements(rng).mask(np.arange(150)[:, None] % 3 == np.arange(3))


@pytest.mark.parametrize("make", [measurements, one_measurement, many_answers, few_answers, gappy])
@pytest.mark.parametrize("copies", [2, 3, 10])
def test_copies_of_a_row_share_a_group(make, copies):
    rng = np.random.default_rng(0)
    table = make(rng)
    labels = rng.integers(2, size=len(table))
    originals = rng.permutation(np.arange(len(table)).repeat(copies))
    groups = group_copies(table.iloc[originals], labels[originals])
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(originals)[0])


@pytest.mark.parametrize("restatements", [0, 4])
@pytest.mark.parametrize("noise", [0.0, 0.3])
def test_a_table_of_a_few_categories_repeats_its_rows_legitimately(restatements, noise):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"class": rng.choice(list("abcd"), 600), "deck": rng.integers(5, size=600)})
    for number in range(restatements):
        table[f"name{number}"] = table["class"] + table["deck"].astype(str)
    labels = (table["deck"].to_numpy() % 2 == 0) ^ (rng.random(600) < noise)
    assert group_copies(table, labels.astype(int)) is None


def test_the_replicates_of_a_designed_experiment_are_separate_cases():
    design = pd.DataFrame([*itertools.product(range(5), repeat=3)] * 4)
    assert group_copies(design, np.random.default_rng(0).normal(size=500)) is None


def test_copies_join_the_groups_that_they_are_in_but_not_other_times():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 3)))
    table.iloc[59] = table.iloc[0]
    labels = np.zeros(60, int)
    groups = group_copies(table, labels, groups=np.arange(60) // 3)
    assert len(set(groups[[0, 1, 2, 57, 58, 59]])) == 1
    assert len(set(groups)) == 19
    assert group_copies(table, labels, times=np.arange(60)) is None
