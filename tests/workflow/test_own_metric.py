"""A metric of one's own, through a study, a rerun, its results, the command line and an estimator."""

import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score, mean_pinball_loss

from evoensemble import EvolvedEnsembleClassifier, load, load_results
from examples.missed_cases import cost
from tests.workflow.lab import ROOT, TINY, Lab

COST = {"name": "mine:cost", "greater_is_better": False, "label": "cost per row"}
PINBALL = """
from sklearn.metrics import mean_pinball_loss

def upper_quartile(y_true, y_pred, sample_weight=None):
    return -mean_pinball_loss(y_true, y_pred, sample_weight=sample_weight, alpha=0.75)
"""
GREEDY = {"method": "control", "algorithm": "greedy2"}
MAJORITY = {"method": "baseline", "algorithm": "majority"}
SHARED = {"seeds": 2, "fitness": ["control"], "configs": {"default": TINY}, "ensembling": ["greedy2"]}
STUDIES = {
    "claims": {
        **SHARED,
        "data": {"path": "t.csv", "target": "status", "weight": "weight", "types": {"amount": "ignore"}},
        "metric": COST,
        "baselines": ["majority"],
        "show": {"metrics": ["average_precision", "f1", "accuracy"]},
        "claims": [{"text": "It costs less", "first": GREEDY, "second": MAJORITY}],
    },
    "amounts": {
        **SHARED,
        "seeds": 1,
        "data": {"path": "t.csv", "target": "amount", "metric": "quantiles:upper_quartile"},
        "baselines": [],
    },
}


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    signal = table["a"] + rng.normal(0, 0.5, len(table))
    return table.assign(
        status=np.where(signal > 0.5, "claim", "none"),
        amount=(5000 + 1000 * signal).round(2),
        weight=rng.integers(1, 5, len(table)),
    )


TABLE = make_table()


def claims_cost(y_true, y_pred, sample_weight=None):
    return cost(np.asarray(y_true), np.asarray(y_pred), sample_weight, pos_label="claim")


def held_out(results, study, seed):
    """The model of a trial, and the rows of the table that it was tested on."""
    trial = results.trial(study, "control", seed)
    return trial.model("greedy2"), TABLE.iloc[trial.predictions("greedy2").index]


def scores(results, study):
    return results.trials.query("study == @study and method == 'control'").sort_values("seed")["test_score"].tolist()


def test_a_study_scores_by_it_an_edit_reruns_no_evolution_and_its_results_open_without_it(tmp_path):
    lab = Lab(tmp_path, {"studies": STUDIES})
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    plugin = tmp_path / "mine.py"
    plugin.write_text((ROOT / "examples/missed_cases.py").read_text())
    (tmp_path / "quantiles.py").write_text(PINBALL)
    lab.run()

    plugin.write_text(plugin.read_text().replace("COST_OF_A_MISS = 5", "COST_OF_A_MISS = 50"))
    planned = lab.planned()
    rules = {job.split()[0] for job in planned}
    assert rules == {"ensemble", "survey", "baseline", "aggregate", "tables", "figures", "findings"}
    assert not [job for job in planned if "amounts" in job]

    plugin.unlink()
    (tmp_path / "quantiles.py").unlink()
    results = load_results(tmp_path / "results")
    expected = {"cost per row": [], "average_precision": [], "f1": []}
    for seed in range(2):
        model, rows = held_out(results, "claims", seed)
        model.save(tmp_path / "model.npz")
        predicted = load(tmp_path / "model.npz").predict(rows)
        options = {"sample_weight": rows["weight"], "pos_label": "claim"}
        expected["cost per row"].append(claims_cost(rows["status"], predicted, rows["weight"]))
        expected["f1"].append(f1_score(rows["status"], predicted, **options))
        probabilities = model.predict_proba(rows)[:, 0]
        expected["average_precision"].append(average_precision_score(rows["status"], probabilities, **options))
    assert scores(results, "claims") == pytest.approx(expected["cost per row"])
    (shown,) = (tmp_path / "results/claims/tables").rglob("scores*.csv")
    cells = pd.read_csv(shown).iloc[0]
    for label, values in expected.items():
        assert cells[f"Test {label}"] == pytest.approx(np.mean(values), abs=5e-4)

    model, rows = held_out(results, "amounts", 0)
    pinball = mean_pinball_loss(rows["amount"], model.predict(rows), alpha=0.75)
    assert scores(results, "amounts") == pytest.approx([-pinball], rel=1e-5)


def test_the_command_line_takes_it(tmp_path):
    TABLE[["a", "b", "status"]].to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "mine.py").write_text((ROOT / "examples/missed_cases.py").read_text())
    arguments = shlex.split("fit t.csv --target status --output m.npz --effort 0.03 --threshold tuned --metric")
    command = [sys.executable, "-c", "from evoensemble.cli.main import main; main()", *arguments]
    metric = '{name: "mine:cost", greater_is_better: false}'
    done = subprocess.run([*command, metric], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "Lead in cost" in done.stdout, done.stderr
    (tmp_path / "mine.py").unlink()
    assert load(tmp_path / "m.npz").threshold < 0.5  # since a miss costs more than a false alarm


def test_an_estimator_takes_it():
    X = TABLE[["a", "b"]]
    y = TABLE["status"]
    metric = {"name": "examples.missed_cases:cost", "greater_is_better": False}
    plain = EvolvedEnsembleClassifier("classic", population=8, generations=3, random_state=0)
    tuned = clone(plain).set_params(metric=metric, threshold="tuned").fit(X, y)
    found = tuned.evaluate(X, y).metrics.at[metric["name"], "value"]
    assert found == pytest.approx(claims_cost(y, tuned.predict(X)))
    assert found < claims_cost(y, plain.fit(X, y).predict(X))
