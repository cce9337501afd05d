"""The command line, the estimators and the workflow share one fit."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load, load_results
from evoensemble.utils.errors import UserError
from tests.workflow.lab import Lab

EFFORT = 0.03
SEED = 1


def visits(count, seed):
    """With text, missing values, groups, times and copies, so that each part of the splitter is in play."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "week": np.sort(rng.integers(60, size=count)) + 100 * seed,
            "dose": rng.normal(size=count).round(3),
            "age": np.where(rng.random(count) < 0.1, np.nan, rng.integers(20, 90, count)),
            "ward": rng.choice(["east", "west", "north"], count),
        }
    )
    table["clinic"] = 1000 * seed + table["week"] // 4
    table["stay"] = (5 + table["dose"] + (table["ward"] == "east") + rng.normal(0, 0.5, count)).round(2)
    return pd.concat([table, table[::9]], ignore_index=True)


@pytest.mark.parametrize(
    ("target", "metric", "split", "settings"),
    [
        ("is_long", "accuracy", {"group": "clinic"}, {"class_weight": "balanced"}),
        ("stay", "mae", {"group": "clinic", "time": "week"}, {}),
    ],
)
def test_the_three_ways_to_fit_give_identical_predictions(tmp_path, target, metric, split, settings):
    train, new = visits(240, seed=0), visits(60, seed=1)
    if target == "is_long":
        train, new = (
            table.assign(is_long=np.where(table["stay"] > 6.3, "yes", "no")).drop(columns="stay")
            for table in (train, new)
        )
    train.to_csv(tmp_path / "train.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)

    estimator_class = EvolvedEnsembleClassifier if target == "is_long" else EvolvedEnsembleRegressor
    estimator = estimator_class(effort=EFFORT, metric=metric, random_state=SEED, **settings)
    times = train["week"] if "time" in split else None
    estimator.fit(train.drop(columns=[target, "clinic"]), train[target], groups=train["clinic"], times=times)

    options = {"target": target, "metric": metric, "effort": EFFORT, "seed": SEED, "output": "model.npz", **split}
    command = [Path(sys.executable).with_name("evoensemble"), "fit", "train.csv", "--no-score"]
    command += [f"--{name}={value}" for name, value in options.items()]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    study = {
        "data": {"path": "train.csv", "target": target},
        "split": {"test_file": "new.csv", **split},
        "seeds": [SEED],
        "metric": metric,
        "preset": "accurate",
        "configs": {"default": {"effort": EFFORT, **settings}},
        "baselines": [],
    }
    Lab(tmp_path, {"studies": {"one": study}}).run("results/one/trials.csv")
    from_study = load_results(tmp_path / "results").trial("one", "complement", SEED).model("caruana")

    rows = new.drop(columns=[target, "clinic"])
    method = "predict_proba" if target == "is_long" else "predict_interval"
    for model in load(tmp_path / "model.npz"), from_study:
        np.testing.assert_array_equal(model.predict(rows), estimator.predict(rows))
        np.testing.assert_array_equal(getattr(model, method)(rows), getattr(estimator, method)(rows))


@pytest.mark.parametrize("preset", ["accurate", "compact"])
def test_copies_of_coin_flips_teach_nothing(preset):
    rng = np.random.default_rng(0)
    originals = rng.permutation(np.arange(150).repeat(4))
    X = rng.normal(size=(150, 4))[originals]
    y = rng.integers(2, size=150)[originals]
    model = EvolvedEnsembleClassifier(preset, effort=EFFORT, scorecard=True, random_state=0).fit(X, y)
    assert model.scorecard_.metrics.loc["accuracy", "value"] < 0.7
    assert model.scorecard_.baselines["accuracy"].max() < 0.7


def test_times_in_any_form_give_one_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    y = X[:, 0] + rng.normal(size=120)
    days = pd.Timestamp("2023-11-13") + pd.to_timedelta(rng.permutation(120), "D")
    forms = [days, days.to_numpy(), list(days.strftime("%d.%m.%Y")), pd.Series(days.asi8, index=np.arange(120)[::-1])]
    model = EvolvedEnsembleRegressor("compact", effort=0.01, random_state=0)
    first, *others = (model.fit(X, y, times=times).predict(X) for times in forms)
    for other in others:
        np.testing.assert_array_equal(other, first)
    assert (model.fit(X, y).predict(X) != first).any()


@pytest.mark.parametrize("name", ["groups", "times"])
@pytest.mark.parametrize("values", [np.arange(5), [np.nan, *range(29)]])
def test_groups_and_times_need_a_value_for_each_row(name, values):
    X = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.raises(UserError, match=name):
        EvolvedEnsembleClassifier().fit(X, X[:, 0] > 0, **{name: values})
