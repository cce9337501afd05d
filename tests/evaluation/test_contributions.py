"""Contributions are Shapley values: they are checked against brute force through `predict` alone."""

import io
import itertools
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from benchmarks.contributions import exact_values
from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.data.sources import Reading
from evoensemble.evaluation import shapley, worked_rows
from evoensemble.utils.errors import UserError
from tests.cli.test_cli import command  # noqa: F401
from tests.workflow.lab import need

pytestmark = pytest.mark.filterwarnings("ignore:.*(left out|unlike the training rows)")
SAMPLES = Path(__file__).parents[1] / "samples"
PLAN = "=<img src=x> $a$"
SMALL = {"population": 12, "generations": 3}
RECIPES = {
    "accurate": {"effort": 0.05},
    "kernel": {"effort": 0.03, "settings": {"families": ["kernel", "linear"]}},
    "gate": {"effort": 0.03, "ensembling": "gate", "settings": {"families": ["linear", "boosting"]}},
    "compact": {"preset": "compact", "effort": 0.05},
    "classic": SMALL | {"preset": "classic"},
    "layered": {"preset": "layered", "population": 3, "generations": 1, "settings": {"max_epochs": 5}},
}


def claims(count, seed):
    """Columns of every kind, too many to enumerate, and an identifier. Three of them interact."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"c{number}" for number in range(count)],
            "age": np.where(rng.random(count) < 0.15, np.nan, rng.normal(45, 10, count)),
            "amount": rng.lognormal(size=count),
            PLAN: rng.choice(["@basic", "</svg>", "full", None], count),
            "is_new": rng.random(count) < 0.5,
            "filed": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D"),
            "wait": pd.to_timedelta(rng.integers(9000, size=count), "s"),
            "visits": rng.poisson(2, count),
            "noise": rng.normal(size=count),
            "town": rng.choice(list("pqr"), count),
        }
    )
    is_full = table[PLAN] == "full"
    risk = (
        table["age"].fillna(60) / 10 + 2 * (table[PLAN] == "@basic") + 3 * is_full * table["is_new"] * table["visits"]
    )
    return table, (risk + rng.normal(0, 0.3, count)).rename("risk")


X, RISK = claims(300, 0)
NEW, NEW_RISK = claims(40, 1)
FLAG = pd.Series(np.where(RISK.quantile(0.7) < RISK, "claim", "none"), name="flag")


def brute_force(predict, row, background):
    """(columns,) by the definition, from one raw `row` (a frame) and the raw `background`."""
    count = row.shape[1]
    coalitions = list(itertools.product([False, True], repeat=count))
    cells = pd.concat([background, row], ignore_index=True)
    sources = np.where(np.array(coalitions)[:, None], len(background), np.arange(len(background))[:, None])
    mixed = pd.DataFrame({name: cells[name].array.take(sources[..., at].ravel()) for at, name in enumerate(cells)})
    worth = dict(zip(coalitions, predict(mixed).reshape(len(coalitions), -1).mean(axis=1), strict=True))
    values = np.zeros(count)
    for coalition, column in itertools.product(coalitions, range(count)):
        if not coalition[column]:
            joined = (*coalition[:column], True, *coalition[column + 1 :])
            orders = math.factorial(sum(coalition)) * math.factorial(count - sum(joined))
            values[column] += orders / math.factorial(count) * (worth[joined] - worth[coalition])
    return values


@pytest.fixture(scope="module")
def classifier():
    return EvolvedEnsembleClassifier(effort=0.05, random_state=0).fit(X, FLAG)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_regressors_contributions_are_near_the_exact_ones_and_add_up(recipe, tmp_path):
    model = EvolvedEnsembleRegressor(random_state=0, **RECIPES[recipe]).fit(X, RISK)
    rows = NEW.loc[[5, 7]]
    found = model.contributions(rows)
    assert list(found) == ["base", *X] and found.index.equals(rows.index) and (found["id"] == 0).all()
    np.testing.assert_allclose(found.sum(axis=1), model.predict(rows), atol=1e-5)
    np.testing.assert_allclose(found["base"], model.predict(model.background_).mean(), atol=1e-5)
    for label in rows.index:
        exact = brute_force(model.predict, rows.loc[[label]], model.background_)
        np.testing.assert_allclose(found.loc[label, X.columns], exact, atol=0.05 * np.abs(exact).max())

    model.save(tmp_path / "m.npz")
    for same in load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(same.contributions(NEW.loc[[7, 30, 5]]).loc[[5, 7]], found, rtol=0, atol=0)


def test_few_columns_of_an_array_are_exact_for_the_predicted_one_of_three_classes():
    columns = ["age", "amount", "visits", "noise"]
    model = EvolvedEnsembleClassifier(effort=0.05, random_state=0).fit(
        X[columns].to_numpy(), pd.qcut(RISK, 3, labels=False)
    )
    rows = NEW[columns].to_numpy()[:8]
    found = model.contributions(rows)
    assert len(set(model.predict(rows))) > 1
    np.testing.assert_allclose(found.sum(axis=1), model.predict_proba(rows).max(axis=1), atol=1e-6)
    for position, label in enumerate(model.predict(rows)):
        row = pd.DataFrame(rows[[position]], columns=model.background_.columns)
        exact = brute_force(
            lambda mixed, at=label: model.predict_proba(mixed.to_numpy())[:, at], row, model.background_
        )
        np.testing.assert_allclose(found.iloc[position, 1:], exact, atol=1e-6)


def test_two_classes_are_explained_by_the_positive_one(classifier, tmp_path):
    classifier.save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    found = model.contributions(NEW[:4])
    np.testing.assert_allclose(found.sum(axis=1), model.predict_proba(NEW[:4])[:, 0], atol=1e-6)  # "claim" is rarer
    model.pos_label = "none"
    np.testing.assert_allclose(model.contributions(NEW[:4])[X.columns], -found[X.columns], atol=1e-6)
    assert model.contributions(NEW[:0]).shape == (0, 1 + X.shape[1])


def test_they_agree_with_shap(classifier):
    exact = exact_values(classifier, NEW[:3])
    np.testing.assert_allclose(classifier.contributions(NEW[:3])[X.columns], exact, atol=0.05 * np.abs(exact).max())


@pytest.mark.parametrize("columns", [5, 40])
def test_a_worked_example_with_ignored_columns(columns, monkeypatch):
    """Three columns share their product equally, and a fourth, of two features, gets its own terms."""
    monkeypatch.setattr(shapley, "CELLS_AT_ONCE", 1000)
    game = shapley.Game(
        predict=lambda rows: 6 * rows[:, :3].prod(axis=1) + rows[:, 3] + 2 * rows[:, -1],
        row=np.ones(columns + 1),
        background=np.zeros((32, columns + 1)),
        owners=np.append(np.arange(columns), 3),
        columns=columns,
    )
    values = game.shapley_values()
    np.testing.assert_allclose(values[:4], [2, 2, 2, 3], atol=0.15)
    assert values.sum() == pytest.approx(9) and not values[4:].any()


@pytest.mark.parametrize("columns", [4, 12])
def test_a_column_that_no_network_is_connected_to_gets_exactly_zero(columns):
    table = np.random.default_rng(0).normal(size=(200, columns))
    sparse = {"initial_connections": 1, "add_connection_rate": 0}
    model = EvolvedEnsembleRegressor("classic", ensembling="best", settings=sparse, random_state=0, **SMALL)
    model.fit(table, table[:, 0] * 3 + (table[:, 1] > 0))
    moved = [model.predict(table + (np.arange(columns) == column)) for column in range(columns)]
    is_ignored = (moved == model.predict(table)).all(axis=1)
    found = model.contributions(table[:5]).drop(columns="base").to_numpy()
    assert is_ignored.any()
    np.testing.assert_array_equal(~found.any(axis=0), is_ignored)


def test_a_users_column_named_base_keeps_its_name():
    table = X[["visits", "noise"]].rename(columns={"noise": "base"})
    model = EvolvedEnsembleRegressor("classic", random_state=0, **SMALL).fit(table, RISK)
    assert list(model.contributions(table[:1])) == ["base_", "visits", "base"]


def test_an_older_model_says_what_it_lacks():
    model = load(SAMPLES / "v3/regressor.npz")
    values = pd.DataFrame({column.name: [None] for column in model.preprocessing.schema.columns})
    assert model.background_ is None
    with pytest.raises(UserError, match=r"lacks the background.*Fit it again"):
        model.contributions(values)
    assert "Fit it again" in worked_rows.html_section(model, model.preprocessing.schema.parse(values, Reading(), "X"))


def test_predict_writes_each_rows_main_reasons_as_text(classifier, command):  # noqa: F811
    classifier.save("m.npz")
    NEW[:12].to_csv("new.csv", index=False)
    status, said = command("predict", "m.npz", "new.csv", "--why", "3")
    written = pd.read_csv(io.StringIO(said))
    assert status == 0 and written.shape == (12, 1 + 3 * 3)
    for position, amounts in classifier.contributions(NEW[:12]).drop(columns="base").iterrows():
        for rank, name in enumerate(amounts.abs().nlargest(3).index, start=1):
            assert written.loc[position, f"reason_{rank}"].removeprefix("'") == name
            assert written.loc[position, f"reason_{rank}_contribution"] == pytest.approx(amounts[name], rel=1e-3)
    assert f"'{PLAN},'@basic," in said and ",=" not in said and ",@" not in said


def test_the_page_of_explain_has_a_summary_and_worked_rows(classifier, command, tmp_path):  # noqa: F811
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    need(browser, "Chromium is not installed")
    classifier.save("m.npz")
    NEW.assign(flag=np.where(RISK.quantile(0.7) < NEW_RISK, "claim", "none")).to_csv("new.csv", index=False)
    assert command("explain", "m.npz", "new.csv", "--report", "page.html")[0] == 0
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser).new_context(offline=True).new_page()
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("img, script").count() == 0
        assert PLAN in page.locator("figure", has_text="Each dot is one of 40 rows").text_content()
        highest = page.locator("figure", has_text="The highest prediction").text_content()
        assert f"to {classifier.predict_proba(NEW)[:, 0].max():.3f}." in highest
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
