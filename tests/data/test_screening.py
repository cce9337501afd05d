"""What would mislead a fit or flatter its scores is found, and ordinary tables are left alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from evoensemble.data.dataset import from_frame
from evoensemble.data.leaving_out import screen
from evoensemble.data.sources import Reading, Split
from evoensemble.fit.prepare import prepare
from evoensemble.pipeline.tables.prepare import prepare_study_splits
from evoensemble.utils.errors import UserError

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def read(frame, types=None, task=None, **split):
    return from_frame(frame, "y", Reading(types=types or {}), "t", Split(**split), task=task)


def measured(rng, rows=ROWS):
    """Three columns, and a number that two of them predict with a noise of 0.5."""
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return frame.assign(y=50 + 2 * frame.a - frame.b + rng.normal(0, 0.5, rows))


def labelled(rng, rows=ROWS):
    frame = measured(rng, rows)
    return frame.assign(y=np.where(frame.y > 51, "gone", "here"))


def dates(days):
    return (pd.Timestamp("2021-03-01") + pd.to_timedelta(np.asarray(days), "D")).strftime("%Y-%m-%d")


def with_wrong_cells(rng, cells, count=6):
    cells = pd.Series(np.array(cells))
    cells[rng.choice(len(cells), count)] = cells.sample(count, random_state=1).to_numpy()
    return cells.mask(rng.random(len(cells)) < 0.05)


@pytest.mark.parametrize("when", [np.arange(ROWS), dates(np.arange(ROWS))])
def test_the_time_column_is_a_feature_unless_it_is_ignored(rng, when):
    frame = measured(rng).assign(when=when)
    kept = read(frame, time="when")
    ignored = read(frame, {"when": "ignore"}, time="when")
    assert (np.diff(kept.values["when"]) == 1).all()
    assert "when" not in ignored.values
    assert kept.times.tolist() == ignored.times.tolist() == list(range(ROWS))


# Groups


def visits(rng, make, count, noise=0.1):
    """Each of 80 cases `count` times, with the case's number as the index."""
    frame = make(rng, 80).iloc[np.arange(80).repeat(count)].sample(frac=1, random_state=0)
    frame[list("abc")] += rng.normal(0, noise, (len(frame), 3))
    return frame


@pytest.mark.parametrize("make", [labelled, measured])
@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize(
    ("name", "spell"),
    [("patient_id", "P{}".format), ("mrn", lambda case: case * 7919 % 1009), ("who", "case {}".format), ("id", int)],
)
def test_repeated_cases_are_kept_together_whatever_their_identifier(rng, make, count, name, spell):
    frame = visits(rng, make, count)
    cases = frame.index.to_numpy()
    dataset = read(frame.assign(**{name: frame.index.map(spell)}).reset_index(drop=True))
    parts = prepare_study_splits(dataset, Split(), 0)
    assert not set(cases[parts.train.row_ids]) & set(cases[parts.test.row_ids])
    assert f"{name!r} look like repeats" in dataset.notes[-1]


def test_one_label_for_each_patient_is_enough(rng):
    frame = visits(rng, labelled, 5, noise=10)
    dataset = read(frame.assign(patient=frame.index).reset_index(drop=True))
    assert len(set(dataset.groups)) == 80
    assert "patient" not in dataset.values


def test_an_inferred_group_can_be_overruled(rng):
    frame = visits(rng, labelled, 5).rename_axis("case").reset_index()
    for dataset in read(frame, group="none"), read(frame, {"case": "category"}):
        assert dataset.groups is None
        assert "case" in dataset.values


@pytest.mark.parametrize("name", ["shop_id", "seller"])
@pytest.mark.parametrize("shops", [12, 60])
@pytest.mark.parametrize("has_classes", [False, True])
def test_a_key_of_separate_cases_stays_a_feature(rng, name, shops, has_classes):
    shop = rng.integers(shops, size=ROWS)
    frame = measured(rng).assign(**{name: [f"S{number}" for number in shop]}, area=rng.normal(size=shops)[shop])
    frame["y"] += rng.normal(0, 8, shops)[shop]
    dataset = screen(read(frame.assign(y=frame.y > 50) if has_classes else frame))
    assert dataset.groups is None
    assert name in dataset.values


def test_a_whole_number_that_other_columns_follow_is_no_group(rng):
    size = rng.integers(60, size=ROWS)
    frame = pd.DataFrame(size[:, None] + rng.normal(size=(ROWS, 4)), columns=list("abcy"))
    assert read(frame.assign(size=size)).groups is None


# Time


def wandering(rng):
    frame = measured(rng)
    return frame.assign(y=frame.y + 0.3 * rng.normal(size=ROWS).cumsum())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("sold", dates(np.arange(ROWS))),
        ("sold", dates(np.arange(ROWS) // 5)),
        ("sold", dates(np.arange(ROWS)).str.replace("-", "").astype(int)),
        ("timestamp", 1_700_000_000 + 3600 * np.arange(ROWS)),
        ("day", np.arange(ROWS)),
        ("month", pd.period_range("1980-01", periods=ROWS, freq="M").astype(str)),
    ],
)
def test_a_series_is_tested_on_its_latest_rows(rng, name, cells):
    frame = wandering(rng).assign(**{name: cells}).sample(frac=1, random_state=0)
    parts = prepare_study_splits(read(frame), Split(), 0)
    assert frame.index[parts.train.row_ids].max() < frame.index[parts.test.row_ids].min()
    assert read(frame, time="none").times is None


def test_a_row_counter_that_is_the_time_becomes_a_feature(rng):
    assert "day" in read(wandering(rng).assign(day=np.arange(ROWS))).values


def test_series_side_by_side_and_series_of_classes_are_found(rng):
    panel = pd.concat([wandering(rng).assign(shop=f"S{shop}", day=dates(np.arange(ROWS))) for shop in range(12)])
    assert read(panel).times is not None
    spells = np.sin(np.arange(ROWS) / 9) + rng.normal(0, 0.4, ROWS) > 0
    assert read(measured(rng).assign(y=spells, day=dates(np.arange(ROWS)))).times is not None


@pytest.mark.parametrize("seed", range(3))
def test_a_date_that_adds_nothing_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    days = dates(rng.integers(30, size=ROWS))
    sorted_by_class = labelled(rng).assign(day=days).sort_values("y")
    rare_class = measured(rng).assign(day=days, y=rng.random(ROWS) < 0.04)
    copies = pd.concat([measured(rng).assign(day=dates(np.arange(ROWS)))] * 3)
    weather = 10 * np.sin(np.arange(ROWS) / 8)
    explained = measured(rng).assign(day=dates(np.arange(ROWS)), a=weather, y=abs(weather) + rng.normal(size=ROWS))
    for frame in sorted_by_class, rare_class, copies, explained:
        assert read(frame).times is None


# Columns that restate the target

CLASS_COPIES = {
    "words": lambda rng, y: y.map({"gone": "closed", "here": "open"}),
    "codes": lambda rng, y: y.map({"gone": 7, "here": 2}),
    "slips": lambda rng, y: with_wrong_cells(rng, y.str.upper()),
    "a date for one class": lambda rng, y: pd.Series(dates(rng.integers(99, size=ROWS))).where(y == "gone"),
    "a reason for most of one class": lambda rng, y: pd.Series(
        rng.choice(["cost", "moved", "other", None], ROWS)
    ).where(y == "gone"),
    "a refund": lambda rng, y: rng.uniform(1, 99, ROWS).round(2) * (y == "gone"),
}
NUMBER_COPIES = {
    "rescaled": lambda rng, y: 1.8 * y + 32,
    "rescaled and rounded": lambda rng, y: (y * 0.37).round(2),
    "rounded": lambda rng, y: y.round(),
    "falling": lambda rng, y: 1 / y,
    "curved": lambda rng, y: np.exp(y - 50),
    "bands": lambda rng, y: pd.qcut(y, 5, list("vwxyz")).astype(str),
    "slips": lambda rng, y: with_wrong_cells(rng, np.log(y)),
}


@pytest.mark.parametrize(
    ("make", "copy"),
    [pytest.param(labelled, copy, id=f"class, {name}") for name, copy in CLASS_COPIES.items()]
    + [pytest.param(measured, copy, id=f"number, {name}") for name, copy in NUMBER_COPIES.items()],
)
def test_a_restatement_is_left_out_unless_its_kind_is_given(rng, make, copy):
    frame = make(rng)
    dataset = read(frame.assign(extra=copy(rng, frame.y)))
    assert list(screen(dataset).values) == list("abc")
    assert "'extra' is left out (it restates the target)" in screen(dataset).notes[-1]
    kind = dataset.schema.columns[-1].kind
    assert "extra" in screen(read(frame.assign(extra=copy(rng, frame.y)), {"extra": kind})).values


@pytest.mark.parametrize("rows", [50, ROWS])
def test_an_easy_target_keeps_its_columns(rng, rows):
    frame = measured(rng, rows).drop(columns="y")
    frame["level"] = rng.integers(10, size=rows)
    frame["near"] = frame.a + frame.level + rng.normal(size=rows)  # so that the other columns do predict
    targets = [
        3 * frame.a + rng.normal(0, 0.1, rows),
        3 * frame.a + rng.normal(0, 0.001, rows),
        3 * frame.level + rng.normal(0, 0.3, rows),
        frame.a > 0.3,
        frame.level >= 4,
    ]
    for y in targets:
        assert list(screen(read(frame.assign(y=y))).values) == list(frame)


def test_the_only_column_that_predicts_is_kept(rng):
    frame = measured(rng).assign(y=lambda frame: 2 * frame.a)
    assert list(screen(read(frame[["a", "y"]])).values) == ["a"]
    assert list(screen(read(frame)).values) == list("abc")


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_well_known_tables_are_left_alone(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"})
    dataset = screen(read(frame))
    assert dataset.values.shape == (len(frame), frame.shape[1] - 1)
    assert dataset.groups is None


def test_test_rows_decide_nothing_that_is_left_out(rng):
    """The column restates the target in the training rows alone, and the test rows hold a wild target."""
    frame = measured(rng).assign(extra=lambda frame: 2 * frame.y)
    test = measured(rng).assign(extra=rng.normal(size=ROWS))
    test.loc[3, "y"] = 1e6
    split = Split(test_file="other")
    parts = prepare_study_splits(from_frame(frame, "y", Reading(), "t", split, test), split, 0)
    with pytest.warns(UserWarning, match="'extra' is left out"):
        alone = prepare(read(frame), 0)
    np.testing.assert_array_equal(parts.train.features, alone.train.features)
    np.testing.assert_array_equal(parts.train.labels, alone.train.labels)
    assert len(parts.test) == ROWS - 1
    assert len(parts.notes) == 2


# Totals and wild targets


def ledger(rng):
    return measured(rng, 120).round(2).assign(office=[f"Office {number}" for number in range(120)])


def summary(rows, label, statistic="sum"):
    return pd.DataFrame([rows[list("abcy")].agg(statistic).round(2)]).assign(office=label)


def in_blocks(rows, label):
    blocks = [rows.iloc[start : start + 20] for start in range(0, len(rows), 20)]
    return [part for block in blocks for part in (block, summary(block, label))]


@pytest.mark.parametrize(
    "parts",
    [
        lambda rows: [rows, summary(rows, "Total")],
        lambda rows: [summary(rows, "All offices"), rows],
        lambda rows: [rows, summary(rows, None)],
        lambda rows: [rows, summary(rows, "Sum"), summary(rows, "Average", "mean")],
        lambda rows: [rows, summary(rows.iloc[:90], "TOTAL:")],
        lambda rows: [*in_blocks(rows, "Subtotal"), summary(rows, "Grand total")],
        lambda rows: [*in_blocks(rows, None), summary(rows, None)],
    ],
)
def test_rows_that_sum_up_others_are_left_out(rng, parts):
    rows = ledger(rng)
    dataset = read(pd.concat(parts(rows), ignore_index=True))
    assert dataset.labels.tolist() == rows.y.tolist()
    assert "a total or an average" in " ".join(dataset.notes)


def test_a_category_may_be_called_average_or_total(rng):
    frame = ledger(rng).assign(office=rng.choice(["Poor", "Average", "Good", "Total", "Fine", "Fair"], 120))
    assert len(read(frame)) == 120


@pytest.mark.parametrize("wild", [[99999], [-999] * 30, [5000.0, -3000.0], [999], [1e30, 1e6]])
def test_outlying_targets_are_left_out_and_named(rng, wild):
    frame = measured(rng)
    frame.loc[: len(wild) - 1, "y"] = wild
    dataset = screen(read(frame))
    assert dataset.row_ids.tolist() == list(range(len(wild), ROWS))
    assert f"{wild[0]:.8g}" in dataset.notes[-1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(3, 2.5, ROWS),
        lambda rng: rng.pareto(1, ROWS),
        lambda rng: rng.standard_cauchy(ROWS),
        lambda rng: rng.lognormal(6, 1.5, ROWS) * (rng.random(ROWS) < 0.1),
        lambda rng: rng.poisson(0.3, ROWS),
        lambda rng: rng.normal(1000, 5, ROWS) * (rng.random(ROWS) < 0.99),
    ],
)
def test_long_tails_and_many_zeros_lose_no_row(rng, draw):
    frame = measured(rng)
    for _ in range(10):
        assert len(screen(read(frame.assign(y=draw(rng)), task="regression"))) == ROWS


def test_a_giant_that_a_column_explains_is_kept(rng):
    frame = measured(rng)
    frame.loc[0, ["a", "y"]] = 500, 1050
    assert len(screen(read(frame))) == ROWS


# A quantity, or classes


@pytest.mark.parametrize("scale", [1, 3, 5])
def test_whole_numbers_that_the_columns_follow_are_a_quantity(rng, scale):
    frame = measured(rng)
    assert read(frame.assign(y=(scale * frame.y).round())).task == "regression"


@pytest.mark.parametrize("codes", [np.arange(12), np.arange(1, 41), 100 * (np.arange(30) // 5) + np.arange(30) % 5])
def test_whole_numbers_in_no_order_are_classes(rng, codes):
    classes = rng.integers(len(codes), size=ROWS)
    frame = pd.DataFrame(rng.normal(0, 2, (len(codes), 6))[classes] + rng.normal(size=(ROWS, 6))).add_prefix("x")
    assert read(frame.assign(y=codes[classes])).task == "classification"


def test_the_task_is_asked_for_where_the_columns_disagree(rng):
    y = rng.integers(30, size=ROWS)
    frame = measured(rng).assign(a=y + rng.normal(size=ROWS), y=y)
    frame["b"] += 1.3 * rng.normal(size=30)[y]
    with pytest.raises(UserError, match="Set `task`"):
        read(frame)
