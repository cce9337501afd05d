"""Shifts in a column's distribution and in its share of missing values."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.tree import DecisionTreeRegressor

from evoensemble import EvenRegressor, EvolvedEnsembleRegressor, load
from evoensemble.data.drift import _p_value
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading


def claims(count, seed, *, factor=1.0, missing=0.08, north=0.3, spread=1.0, start="2022-01-01"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": (factor * rng.lognormal(7, 1, count)).round(2),
            "age": np.where(rng.random(count) < missing, np.nan, rng.integers(18, 80, count)),
            "region": np.where(rng.random(count) < north, "north", rng.choice(["east", "south"], count)),
            "score": rng.normal(0, spread, count),
            "rate": rng.choice([0.1, 0.2, 0.3], count),
            "day": pd.Timestamp(start) + pd.to_timedelta(rng.integers(365, size=count), "D"),
        }
    )


def fitted(frame, times=None):
    preprocessing = Preprocessing.fit(*Schema.infer(frame, Reading(), "old"), times=times)
    return Preprocessing.from_content(preprocessing.content())


def drift_of(action):
    """What is said of each column, which must be said in one warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    found = [re.match(r"Column '(\w+)' is unlike the training rows: (.*)", str(each.message)) for each in caught]
    said = dict(match.groups() for match in found)
    assert len(said) == len(found)
    return said


def drift(preprocessing, frame):
    return drift_of(lambda: preprocessing.transform(preprocessing.schema.parse(frame, Reading(), "new")))


@pytest.fixture(scope="module")
def preprocessing():
    return fitted(claims(2000, seed=0))


def test_the_shifted_columns_are_named_with_how_far(preprocessing):
    old = claims(2000, seed=0)
    new = claims(300, seed=1, factor=2.5, missing=0.6, north=0.7, spread=2)
    said = drift(preprocessing, new)
    assert said.keys() == {"amount", "age", "region", "score"}

    def against(is_new, is_old, what):
        return f"{is_new.mean():.0%} of its values are {what}, against {is_old.mean():.0%} in training"

    assert against(new.age.isna(), old.age.isna(), "missing") in said["age"]
    assert against(new.region == "north", old.region == "north", "'north'") in said["region"]
    edge = re.search(r"above ([\d.]+)", said["amount"])[1]
    assert against(new.amount > float(edge), old.amount > float(edge), f"above {edge}") in said["amount"]
    assert f"its mean is {new.amount.mean():.5g}, against {old.amount.mean():.5g}" in said["amount"]
    low, high = re.search(r"between (\S+) and (\S+),", said["score"]).groups()
    inside = [frame.score.between(float(low), float(high)) for frame in (new, old)]
    assert against(*inside, f"between {low} and {high}") in said["score"]


def test_all_findings_of_a_column_share_one_warning(preprocessing):
    new = claims(300, seed=1, missing=0.6)
    new["age"] *= 12
    assert re.search("far out of range; .* above .*; .* missing", drift(preprocessing, new)["age"])


def test_a_new_category_counts_before_it_is_the_majority(preprocessing):
    new = claims(400, seed=1)
    new.loc[:119, "region"] = "west"
    assert "30% of its values are rare or new categories, against 0%" in drift(preprocessing, new)["region"]


@pytest.mark.parametrize(
    "new",
    [
        claims(1, seed=1, factor=2.5, missing=0.6),
        claims(20, seed=1, factor=2.5, missing=0.6),
        claims(50_000, seed=1, factor=1.1, missing=0.11, north=0.35),
        claims(1000, seed=1, start="2023-06-01"),
        claims(1000, seed=1).astype({"rate": np.float32}),
    ],
    ids=["one row", "a small batch", "a trivial shift", "later dates", "rounded ties"],
)
def test_what_is_no_clear_shift_draws_no_warning(preprocessing, new):
    assert drift(preprocessing, new) == {}


@pytest.mark.parametrize(("training_rows", "new_rows"), [(40, 2000), (60, 60), (2000, 60)])
def test_sampling_error_on_either_side_is_no_shift(training_rows, new_rows):
    for seed in range(10):
        said = drift(fitted(claims(training_rows, seed)), claims(new_rows, seed + 100))
        assert not any("in training" in finding for finding in said.values())


def test_the_p_value_is_no_less_than_that_of_fishers_exact_test():
    for hits, count, other_hits, other_count in [(0, 2000, 3, 50), (160, 2000, 30, 50), (5, 40, 900, 2000)]:
        exact = fisher_exact([[hits, count - hits], [other_hits, other_count - other_hits]]).pvalue
        assert exact <= _p_value(hits / count, count, other_hits / other_count, other_count) < 100 * exact


def test_chunks_give_the_warnings_of_the_whole(preprocessing):
    new = claims(301, seed=1, factor=2.5, missing=0.6, north=0.7)
    values = preprocessing.schema.parse(new, Reading(), "new")
    monitor = preprocessing.drift_monitor()
    for start in range(0, len(new), 20):
        preprocessing.columns(values.iloc[start : start + 20], monitor)
    assert drift_of(monitor.warn) == drift(preprocessing, new) != {}


@pytest.mark.parametrize("kind", ["evolved", "loaded", "even"])
def test_models_report_drift_but_not_the_passing_of_time(kind, tmp_path):
    old = claims(400, seed=0).assign(week=np.arange(400) // 8)
    new = claims(300, seed=1, factor=2.5, missing=0.6, start="2023-01-01").assign(week=50 + np.arange(300) // 80)
    model = EvolvedEnsembleRegressor("classic", population=4, generations=1, random_state=0)
    if kind == "even":
        model = EvenRegressor([("tree", DecisionTreeRegressor(max_depth=2))], generations=1, random_state=0)
    model.fit(old, old.score + old.rate, times=old.week)
    if kind == "loaded":
        model.save(tmp_path / "model.npz")
        model = load(tmp_path / "model.npz")
    assert drift_of(lambda: model.predict(new)).keys() == {"amount", "age"}
    if kind != "even":
        assert drift_of(lambda: model.evaluate(new, new.score)).keys() == {"amount", "age"}
