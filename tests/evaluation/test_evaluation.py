"""Judging and explaining a model as users do: on the command line, from Python and through scikit-learn."""

import io
import json
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import TunedThresholdClassifierCV

from evoensemble import EvenRegressor, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.data.sources import Reading
from evoensemble.evaluation import permutation_importance as shuffling
from evoensemble.evaluation import predictions
from evoensemble.utils.errors import UserError
from tests.cli.test_cli import QUICK, command  # noqa: F401
from tests.workflow.lab import need

PLAN = "<img src=x onerror=alert(1)> $a$"
USEFUL = {"age", PLAN, "joined"}


def customers(count, seed):
    """Three useful columns among twenty, and an identifier."""
    rng = np.random.default_rng(seed)
    days, age, plan = rng.integers(0, 3000, count), rng.normal(size=count), rng.choice(["a", "b", "</svg>"], count)
    table = pd.DataFrame(rng.normal(size=(count, 15))).add_prefix("noise")
    table.insert(3, "joined", pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D"))
    table.insert(0, "town", rng.choice(list("pqrstu"), count))
    table.insert(9, "is_new", rng.random(count) < 0.5)
    table.insert(5, PLAN, plan)
    table.insert(12, "age", np.where(rng.random(count) < 0.05, np.nan, age))
    table.insert(0, "id", [f"c{number}" for number in range(count)])
    return table, 2 * age + 3 * (plan == "b") - days / 600 + rng.normal(size=count)


(X, RISK), (NEW, NEW_RISK) = customers(400, 0), customers(300, 1)
Y, NEW_Y = (RISK > 0).astype(int), (NEW_RISK > 0).astype(int)
pytestmark = pytest.mark.filterwarnings("ignore:These columns are left out")


@pytest.fixture(scope="module")
def fitted():
    model = EvolvedEnsembleClassifier(effort=0.05, metric="f1_macro", threshold="tuned", random_state=0)
    return model.fit(X, pd.Series(Y.astype(str), name="left"))


@pytest.fixture
def run(command, fitted, monkeypatch):  # noqa: F811
    monkeypatch.setattr(predictions, "MOST_DRAWS", 10)
    monkeypatch.setattr(shuffling, "MOST_SHUFFLES", 2)
    fitted.save("m.npz")
    NEW.assign(left=NEW_Y).to_csv("new.csv", index=False)
    return command


def test_explain_ranks_the_three_useful_columns_first(run, fitted):
    status, said = run("explain", "m.npz", "new.csv", "--output", "why.csv")
    table = pd.read_csv("why.csv", index_col="column")
    assert status == 0 and set(table.index[:3]) == USEFUL and set(table.index) == set(X)
    assert (table["low"].iloc[:3] > table["high"].iloc[3:].max()).all() and table.loc["id", "importance"] == 0
    assert re.search(r"joined +P\(1\) +2015-\d\d-\d\d: 0\.[5-9]", said)
    assert set(X.columns[np.argsort(-fitted.feature_importances_)[:3]]) == USEFUL
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).feature_importances_, fitted.feature_importances_)


def test_an_explanation_agrees_with_scikit_learn_on_the_raw_columns(tmp_path):
    columns = ["id", "town", PLAN, "age", "noise0"]
    EvolvedEnsembleRegressor("compact", effort=0.05, random_state=0).fit(X[columns], RISK).save(tmp_path / "m.npz")
    model, rows, y = load(tmp_path / "m.npz"), NEW[columns][:200], NEW_RISK[:200]
    assert is_regressor(model) and model.score(rows, y) == r2_score(y, model.predict(rows))
    found = model.explain(rows, y)
    plain = permutation_importance(model, rows, y, n_repeats=10, random_state=0).importances_mean * y.var() / RISK.var()
    np.testing.assert_allclose(found.importances["importance"][columns], plain, atol=0.06)
    for name in PLAN, "age":
        curve = found.dependence[name]
        tried = {"custom_values": {name: list(curve.index)}, "categorical_features": [PLAN]}
        np.testing.assert_allclose(curve.T, partial_dependence(model, rows, [name], **tried)["average"], atol=1e-5)


def test_partial_dependence_includes_missing_values(tmp_path):
    """Each column matters only by being empty, and by so much."""
    rng = np.random.default_rng(0)
    effects = {"income": 3.0, "joined": -2.0, "is_new": 1.5, "town": -1.0}
    full = X[["joined", "is_new", "town"]].astype({"is_new": "boolean"}).assign(income=rng.normal(size=len(X)))
    table = full.mask(rng.random(full.shape) < 0.3)
    y = sum(effect * table[name].isna() for name, effect in effects.items()) + 0.1 * rng.normal(size=len(X))
    found = EvolvedEnsembleRegressor(effort=0.05, random_state=0).fit(table, y).explain(table, y)
    for name, effect in effects.items():
        curve = found.dependence[name].iloc[:, 0]
        assert curve.iloc[-1] - curve.iloc[:-1].mean() == pytest.approx(effect, abs=0.3)
    assert str(found).count("(missing)") == len(effects)
    found.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("dotted line") == 2  # the others have a place on their axis


def test_a_combiner_that_reads_each_row_is_scored_saved_and_explained(tmp_path):
    columns = [PLAN, "joined", "noise0", "age"]
    given = {"ensembling": "knora", "settings": {"families": ["linear", "boosting"]}, "threshold": "tuned"}
    estimator = EvolvedEnsembleClassifier(effort=0.03, random_state=0, **given).fit(X[columns], Y)
    estimator.save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    values, encoding = model.preprocessing.schema.parse(NEW, Reading(), "X"), model.preprocessing
    outputs, combiner = model.members.outputs(encoding.columns(values)), model.combiner.at(encoding.encode(values))
    np.testing.assert_array_equal(model.predict_proba(NEW), combiner.probabilities(outputs, model.members.vote))
    assert columns[estimator.feature_importances_.argmin()] == "noise0"


def test_a_stored_threshold_gives_the_answers_that_it_gave(samples):
    expected, model = json.loads((samples / "v4/threshold.json").read_text()), load(samples / "v4/threshold.npz")
    rows = pd.DataFrame(expected["rows"])
    assert model.predict(rows).tolist() == expected["predictions"]
    assert model.set_params(threshold=None).predict(rows).tolist() != expected["predictions"]


def test_the_importances_of_even_are_as_theory_has_them():
    values = np.random.default_rng(0).normal(size=(1000, 3))
    model = EvenRegressor([("line", LinearRegression())], generations=2, random_state=0).fit(values, values @ [2, 0, 1])
    assert (np.abs(model.feature_importances_ - [8 / 5, 0, 2 / 5]) <= 3 * model.feature_importances_std_ + 1e-6).all()
    assert model.feature_importances_std_.max() < 0.1


def test_a_loaded_model_is_a_scikit_learn_estimator(run):
    model = load("m.npz")
    summary = f"target='left', columns=21, members={len(model.members)}, threshold={model.threshold}, pos_label='1'"
    assert repr(model) == f"ClassificationModel({summary})"
    assert is_classifier(model) and list(model.feature_names_in_) == list(X)
    assert model.score(NEW, NEW_Y) == accuracy_score(NEW_Y.astype(str), model.predict(NEW))
    tuned = TunedThresholdClassifierCV(model, cv=2).fit(NEW, NEW_Y)  # numbers, where the model has text
    assert accuracy_score(NEW_Y, tuned.predict(NEW)) > 0.8 and model.classes_.tolist() == ["0", "1"]
    assert set(clone(model).set_params(threshold=0).predict(NEW)) == {"1"} and model.threshold > 0
    with pytest.raises(UserError, match="from 0 to 1"):
        model.threshold = 30


def test_predicting_does_not_wait_for_scikit_learn(samples):
    program = "import sys, evoensemble.cli.commands, evoensemble.cli.model_input as m"
    program += "; m.load_table_model(sys.argv[1]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, samples / "v3/model.npz"]).returncode == 0


def test_the_stored_threshold_decides_unless_another_is_given(run, fitted):
    for threshold, option in (fitted.threshold_, ()), (0.9, ("--threshold", "0.9")):
        rows = pd.read_csv(io.StringIO(run("predict", "m.npz", "new.csv", "--probabilities", *option)[1]))
        assert rows["prediction"].tolist() == (rows["probability_1"] >= threshold).tolist()
        run("evaluate", "m.npz", "new.csv", "--output", "s.csv", "--force", *option)
        assert pd.read_csv("s.csv")["value"][0] == pytest.approx(accuracy_score(NEW_Y, rows["prediction"]))
    assert f"{fitted.threshold_:.4g}" in run("inspect", "m.npz")[1]


def test_weights_reach_the_scorecard_and_0_leaves_a_row_out(run, fitted):
    weights = np.random.default_rng(0).integers(3, size=len(NEW))
    NEW.assign(left=np.where(weights, NEW_Y, 7), w=weights).to_csv("new.csv", index=False)
    run("evaluate", "m.npz", "new.csv", "--weight", "w", "--output", "s.csv")
    expected = accuracy_score(NEW_Y.astype(str), fitted.predict(NEW), sample_weight=weights)
    assert pd.read_csv("s.csv")["value"][0] == pytest.approx(expected)
    assert fitted.evaluate(NEW, NEW_Y, weights).metrics["value"].iloc[0] == pytest.approx(expected)

    table = pd.read_csv("table.csv").assign(w=weights[:80])
    table.to_csv("all.csv", index=False)
    table[table["w"] > 0].to_csv("some.csv", index=False)
    fit = "--target", "label", "--weight", "w", "--output", "w.npz", "--force", *QUICK
    said = run("fit", "all.csv", *fit)[1]
    assert "counts by its weight" in " ".join(said.split()) and said == run("fit", "some.csv", *fit)[1]


def test_bad_input_is_refused_by_name(run, samples, tmp_path):
    NEW.to_csv("bare.csv", index=False)
    NEW.assign(left=["1", "", "maybe"] * 100).to_csv("odd.csv", index=False)
    fit = "fit", "new.csv", "--output", "n.npz", "--target"
    for arguments, said in {
        ("evaluate", "m.npz", "bare.csv"): "no column 'left'.*--target",
        ("explain", "m.npz", "odd.csv"): "line 4.*'maybe' is none of the model's classes",
        ("evaluate", "m.npz", "new.csv", "--report", "m.npz", "--force"): "inputs. Choose another --report",
        ("explain", str(samples / "v1/policy.npz"), "new.csv"): "is a policy",
        ("predict", "m.npz", "new.csv", "--threshold", "nan"): "--threshold: nan is not valid",
        ("predict", str(samples / "v3/regressor.npz"), "new.csv", "--threshold", "0.5"): "is a number",
        (*fit, "town", "--threshold", "tuned"): "two classes, and this one has 6",
        (*fit, "left", "--threshold", "tuned", "--metric", "roc_auc"): "no threshold changes roc_auc",
        (*fit, "left", "--report", "n.npz"): "are both",
    }.items():
        assert re.search(said, run(*arguments)[0])
    assert not (tmp_path / "n.npz").exists()


def test_the_report_opens_offline_and_users_text_stays_text(run, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    need(browser, "Chromium is not installed")
    assert run("evaluate", "m.npz", "new.csv", "--report", "report.html")[0] == 0
    requests = []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser).new_context(offline=True).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1 and page.locator("img, script").count() == 0
        assert page.get_by_role("cell", name=PLAN).count() == 1 and page.locator("svg >> text=</svg>").count() == 1
        assert page.locator("figure svg").count() >= 4 + 1 + 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_version(command):  # noqa: F811
    status, said = command("--version")
    assert status == 0 and re.fullmatch(r"evoensemble \d+\.\d+\S*\n", said)
