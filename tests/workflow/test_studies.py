"""Small studies of every kind, through to the report."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright
from sklearn import datasets
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from evoensemble import load, load_results
from evoensemble.pipeline.plan import Plan
from tests.workflow.lab import ROOT, TINY, Lab, need

HOSTILE = ["=1+1", "<img src=x onerror=alert(1)>", "$NA$"]
IRIS = datasets.load_iris(as_frame=True).frame.assign(target=lambda frame: np.array(HOSTILE)[frame["target"]])
TABLE = {
    "seeds": 2,
    "split": {"validation": 0.25, "test_file": "test.csv"},
    "fitness": ["warmup", "oet1"],
    "agents": ["heterogeneous"],
    "configs": {"default": TINY},
    "ensembling": ["random", "greedy1", {"name": "even", "generations": 5}],
    "baselines": ["logistic_regression"],
}
LAYERED = {"preset": "layered", "population": 3, "generations": 2, "max_epochs": 2}
LAYERED |= {"ensembling": [{"name": "caruana", "label": "averaged", "criterion": "loss", "votes": "probabilities"}]}
STUDIES = {
    "table": TABLE
    | {
        "data": {"path": "train.csv", "target": "target"},
        "show": {"names": {"warmup": "<b>ours</b>"}, "vector": "svg", "metrics": ["roc_auc", "log_loss", "f1_macro"]},
    },
    "scrambled": TABLE
    | {
        "data": {"path": "train.csv", "target": "target"},
        "split": {"validation": 0.25, "test_file": "scrambled.csv"},
        "seeds": 1,
    },
    "layers": {
        "data": "wine",
        "seeds": 1,
        "preset": "accurate",
        "metric": "log_loss",
        "configs": {"default": {"population": 2, "generations": 2}, "layered": LAYERED},
        "baselines": ["lightgbm"],
    },
    "play": {
        "data": {"gym": "Acrobot-v1", "selection_episodes": 1, "test_episodes": 1},
        "seeds": 1,
        "fitness": ["warmup"],
        "configs": {"default": TINY | {"episodes": 1}},
        "ensembling": ["greedy2"],
    },
    "swept": {
        "data": "iris",
        "seeds": 1,
        "fitness": ["control"],
        "configs": {"default": TINY},
        "ensembling": ["greedy2"],
        "baselines": [],
        "sweep": {
            "grid": True,
            "random": 4,
            "bayesian": 2,
            "round_size": 4,
            "seeds": 1,
            "ranges": {"generations": [1, 25], "ensembling.size": {"low": 1, "high": 3, "step": 2}},
        },
    },
    "theirs": {
        "data": "iris",
        "seeds": 1,
        "split": {"validation": 0.2},
        "fitness": [],
        "agents": [
            {"label": "mine", "predictions": ["right.csv", "wrong.csv"]},
            {"label": "two", "classifiers": ["sklearn.naive_bayes.GaussianNB", "sklearn.svm.SVC"]},
        ],
        "ensembling": ["best"],
        "baselines": [{"predictions": "wrong.csv"}],
    },
}
REPORTED = ["table", "layers", "play", "swept"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("studies"), {"run": REPORTED, "studies": STUDIES})
    test, rng = IRIS[::5], np.random.default_rng(0)
    scrambled = test.apply(
        lambda column: rng.permutation(column) if column.name == "target" else rng.normal(0, 9, len(column))
    )
    labels = pd.DataFrame({"row": range(150), "prediction": np.repeat(["setosa", "versicolor", "virginica"], 50)})
    for name, frame in {
        "train": IRIS.drop(test.index),
        "test": test,
        "scrambled": scrambled,
        "right": labels[::-1],
        "wrong": labels.assign(prediction="setosa"),
    }.items():
        frame.to_csv(lab.folder / f"{name}.csv", index=False)
    lab.log_reads()
    lab.said = lab.run("all", "models")
    lab.run("results/scrambled/trials.csv", "results/theirs/trials.csv", "--config", "run=[scrambled,theirs]")
    return lab


def test_each_job_reads_only_the_files_that_its_rule_declares(lab):
    everything = lab.run("all", "models", "--forceall", "--dry-run")
    undeclared = set()
    rules_seen = set()
    for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?: {4}.*\n)*)", everything, re.MULTILINE):
        if rule in ("all", "models", "settings"):
            continue
        files = {key: text.split(", ") for key, text in re.findall(r"^ {4}(input|output|log): (.*)", body, re.M)}
        settings = next(path for path in files["input"] if f"/settings/{rule}/" in path)
        # A user's own files are tracked by their checksums in the settings, so that touching one reruns nothing.
        checksummed = json.loads((lab.folder / settings).read_text()).get("files", {})
        declared = [*files["input"], *files["output"], *checksummed]
        for path in re.findall(r"Read: (.*)", (lab.folder / files["log"][0]).read_text()):
            rules_seen.add(rule)
            if not any(Path(path).is_relative_to(given) for given in declared):
                undeclared.add((rule, Path(path).name))
    assert undeclared == set()
    assert rules_seen == {
        *("prepare", "evolve", "fit", "ensemble", "survey", "baseline", "propose"),
        *("export", "aggregate", "tables", "figures", "findings"),
    }


def test_the_tables_hold_every_trial_and_are_printed(lab):
    trials, summary = lab.table("table"), lab.table("table", "summary")
    assert len(trials) == 2 * (3 + 1 + 3 + 1) and trials["test_score"].between(0, 1).all()
    np.testing.assert_allclose(
        summary["test_mean"], trials.groupby(["method", "algorithm"], sort=False)["test_score"].mean()
    )
    assert set(trials.query("test_score_best_size.isna()")["algorithm"]) == {
        "even",
        "evolved_team",
        "logistic_regression",
    }
    left_out = lab.table("table", "jackknife").groupby(["method", "algorithm", "seed"], sort=False)["test_score"]
    np.testing.assert_allclose(left_out.mean(), trials["test_score"], atol=0.01)
    assert "Best size on test (optimistic)" in (lab.folder / "results/_findings/findings.md").read_text()
    assert "Study table: mean test" in lab.said and "evolved_team" in lab.said  # in brief, as they fill screens
    assert "Select jobs" not in lab.said and len(lab.said.splitlines()) < 120
    assert "Select jobs" in min(lab.folder.glob(".snakemake/log/*")).read_text()
    study = json.loads((lab.folder / "results/table/study.json").read_text())
    assert (
        set(study["experiments"][0]["checksums"]) == {"train.csv", "test.csv"}
        and "numba" in study["environments"][0]["versions"]
    )
    assert study["experiments"][0]["recipes"]["default"]["settings"]["survival_fraction"] == 0.2
    for picture in (lab.folder / "results/table/figures").glob("*.png"):
        assert all(picture.with_suffix(suffix).exists() for suffix in (".csv", ".svg", ".txt"))
    assert ",=1+1" not in (lab.folder / "results/table/confusion.csv").read_text()


def test_further_metrics_are_scikit_learns_on_the_models_predictions(lab):
    results, test = load_results(lab.folder / "results"), IRIS[::5]
    shown = lab.table("table", "tables/scores").set_index(["Method", "Algorithm"])
    models = [results.trial("table", "warmup", seed).model("even") for seed in (0, 1)]
    for column, measure in {
        "Test ROC AUC": lambda model: roc_auc_score(test["target"], model.predict_proba(test), multi_class="ovr"),
        "Test log loss": lambda model: log_loss(test["target"], model.predict_proba(test)),
        "Test macro F1": lambda model: f1_score(test["target"], model.predict(test), average="macro"),
    }.items():
        mean = shown[column]["<b>ours</b>", "even"]
        assert mean == pytest.approx(np.mean([measure(model) for model in models]), abs=1e-3)
        assert set(shown.index[shown[column].isna()].get_level_values("Algorithm")) == {"random"}


def test_control_trials_report_their_steps(lab):
    trials, steps = lab.table("play").set_index("method"), lab.table("play", "histories")["steps"]
    assert trials["steps"].to_dict() == {"warmup": steps.iloc[-1], "baseline": 0} and steps.is_monotonic_increasing
    assert (trials["worst_tenth"] == trials["test_score"]).all()  # of one episode
    assert lab.table("table")[["steps", "selection_steps", "worst_tenth"]].isna().all(axis=None)
    assert "cos θ1" in set(lab.table("play", "figures/networks")["source_name"])


def test_scrambled_test_rows_change_no_member_weight_or_size(lab):
    for name, scored in {
        "trials": ["test_score", "test_score_best_size"],
        "weights": [],
        "histories": [],
        "members": ["test_score"],
        "curves": ["test_score"],
    }.items():
        honest, scrambled = (
            lab.table(study, name).query("seed == 0").reset_index(drop=True) for study in ("table", "scrambled")
        )
        pd.testing.assert_frame_equal(
            *(own.drop(columns=[*scored, "model_bytes"], errors="ignore") for own in (honest, scrambled))
        )
        assert not scored or honest["test_score"].mean() > scrambled["test_score"].mean() + 0.1


def test_results_open_after_a_move_and_exported_models_give_the_reported_scores(lab, tmp_path):
    results = load_results(shutil.copytree(lab.folder / "results", tmp_path / "moved"))
    row = results.trials.query("study == 'table' and method == 'warmup' and algorithm == 'even' and seed == 1").iloc[0]
    assert (
        row["population"] == 8
        and row["cpu_seconds"] > 0
        and len(results.histories)
        and len(results.curves)
        and len(results.weights)
    )
    trial = results.trial("table", "warmup", 1)
    by_row = trial.predictions("even")
    assert (by_row["label"] == by_row["prediction"]).mean() == pytest.approx(
        row["test_score"]
    ) and trial.pool().shape == (30, 8 * 3)
    model = load(tmp_path / "moved/table/trials/train/default/warmup/seed-1/models/even.npz")
    assert model.predict(IRIS[::5]).tolist() == by_row["prediction"].tolist()

    layers, wine = results.trial("layers", "complement", 0, config="default"), datasets.load_wine(as_frame=True)
    rows = layers.predictions("caruana").index
    chances = layers.model("caruana").predict_proba(wine.data.iloc[rows])[range(len(rows)), wine.target[rows]]
    assert -np.log(chances).mean() == pytest.approx(
        lab.table("layers").set_index("algorithm")["test_score"]["caruana"], rel=1e-4
    )
    assert results.trial("play", "warmup", 0).model("greedy2")(np.zeros(6)) in (0, 1, 2)


def test_a_sweep_confirms_only_its_winner_and_the_default(lab):
    tried = lab.table("swept", "sweep")
    assert (
        len(tried) == 4 + 4 + 2
        and len(tried[:4].drop_duplicates(["setting.generations", "setting.ensembling.size"])) == 4
    )
    assert (tried["size"] == tried["setting.ensembling.size"]).all()
    best, confirmed = tried.loc[tried["ranking_score"].idxmax()], load_results(lab.folder / "results/swept").trials
    assert confirmed["config"].tolist() == ["default", "winner"] and confirmed["generations"].tolist() == [
        3,
        best["setting.generations"],
    ]
    (search,), (main,) = (
        [pd.read_csv(path) for path in (lab.folder / "results/swept").glob(f"{folder}splits/*/*/rows.csv")]
        for folder in ("search/", "")
    )
    assert set(search["row"]) == set(main.query("part != 'test'")["row"])


def test_imported_predictions_join_as_agents_and_as_baselines(lab):
    scores = lab.table("theirs").set_index("method")["test_score"]
    assert scores["mine"] == 1 and scores["two"] > 0.8 and scores["baseline"] == pytest.approx(1 / 3)


def test_the_report_opens_offline_on_the_findings(lab):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    need(browser, "Chromium is not installed")
    assert len(lab.run("--report", "report.html").splitlines()) < 10
    problems = []
    with sync_playwright() as driver:
        page = (
            driver.chromium.launch(executable_path=browser)
            .new_context(offline=True, viewport={"width": 1366, "height": 768})
            .new_page()
        )
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: problems.append("a user's text ran as code"))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto((lab.folder / "report.html").as_uri())
        assert 0 <= page.get_by_role("heading", name="Findings").bounding_box()["y"] < 100
        assert (
            page.locator(".evo table").count() == len(REPORTED)
            and page.get_by_role("cell", name="<b>ours</b>").count() == 3
        )
        assert page.locator(".evo img").count() == len(REPORTED)  # each study's main figure
        items = page.evaluate("Object.entries(results).map(([path, own]) => [path, own.caption])")
        for path, caption in items:
            assert len(re.sub("<.*?>", "", caption)) > 60, path
        names = {path.rpartition("/")[2] for path, _ in items}
        assert names >= {
            "scores.html",
            "settings.html",
            "costs.html",
            "learning.png",
            "size_test.png",
            "species.png",
            "networks.png",
            "confusion.png",
        }
        assert names >= {"overview.html", "cost.png", "diversity.png", "learning_steps.png"}
        assert names >= {"weights-heterogeneous.png", "animation.gif", "importance-greedy2.png", "choices.png"}
        for kind, item in (("Figures", "Confusion on"), ("Tables", "What it cost to run")):
            page.reload()
            for text in ("table", kind):
                page.locator("nav").get_by_text(text, exact=True).first.click()
            page.locator("nav tr", has_text=item).locator("a").first.click()
            if kind == "Figures":
                page.wait_for_function("[...document.images].some(image => image.naturalWidth > 500)")
            else:
                page.frame_locator("iframe").get_by_text("What it cost to run").wait_for()
    assert not problems


def test_mistakes_stop_the_workflow_with_one_message_from_any_directory(lab, tmp_path):
    (tmp_path / "own.yaml").write_text("run: [mine]\nstudies: {mine: {data: haert, sedes: 3}}")
    said = lab.run("--directory", str(tmp_path), "--configfile", str(tmp_path / "own.yaml"), fails=True)
    assert (
        "2 mistakes" in said
        and "Did you mean 'seeds'" in said
        and "Traceback" not in said
        and not (tmp_path / "results").exists()
    )


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("workflow/studies/*.yaml"))], ids=lambda path: path.name
)
def test_each_shipped_study_is_valid(path):
    for library in {"walker": ["Box2D"], "control": ["Box2D", "mujoco"], "adaptation": ["mujoco"]}.get(path.stem, []):
        pytest.importorskip(library, reason="that extra is not installed")
    assert Plan(yaml.safe_load(path.read_text())).schedule.targets
