"""A search in a file of the workflow folder runs through a study, a sweep, a rerun and an estimator."""

import json
import subprocess
import sys

from evoensemble import load
from tests.workflow.lab import ROOT, Lab

SMALL = {"population": 12, "generations": 12}
MINE = SMALL | {"search": "mine:Climb", "stride": 0.4}
COMMON = {"seeds": 1, "fitness": ["control"], "ensembling": ["greedy2"], "baselines": []}
STUDIES = {
    "both": COMMON | {"data": ["iris", {"gym": "CartPole-v1"}], "configs": {"ours": SMALL, "mine": MINE}},
    "swept": COMMON
    | {"data": "iris", "configs": {"default": MINE}, "sweep": {"grid": True, "seeds": 1, "ranges": {"hidden": [3]}}},
}
TARGETS = ("results/both/trials.csv", "results/swept/trials.csv")
ESTIMATOR = """
from sklearn.datasets import load_iris
from evoensemble import EvolvedEnsembleClassifier
X, y = load_iris(return_X_y=True)
model = EvolvedEnsembleClassifier("classic", generations=10, settings={"search": "mine:Climb"}, random_state=0)
assert model.fit(X, y).score(X, y) > 0.85
"""


def test_a_search_runs_through_a_study_and_an_edit_reruns_only_its_jobs(tmp_path):
    source = (ROOT / "examples/climb.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    lab = Lab(tmp_path, {"studies": STUDIES})
    winner = "results/swept/trials/iris/winner/control/seed-0/models/greedy2.npz"
    lab.run(*TARGETS, winner)

    scores = lab.table("both").set_index(["data", "config"])["test_score"]
    assert scores["iris", "mine"] > 0.7 and scores["CartPole-v1", "mine"] > 100
    assert "spread" in lab.table("both", "histories")
    recorded = json.loads((tmp_path / "results/both/study.json").read_text())["experiments"][0]["recipes"]
    assert (recorded["mine"]["settings"]["stride"], recorded["mine"]["settings"]["hidden"]) == (0.4, 8)
    assert "stride" not in recorded["ours"]["settings"]
    assert load(tmp_path / winner).members.sizes()["mean_hidden_nodes"] == 3

    (tmp_path / "mine.py").write_text(source.replace('"tanh"', '"relu"'), encoding="utf-8")
    rerun = {job for job in lab.planned() if job.startswith("evolve both ")}
    assert rerun == {f"evolve both {data} mine control 0" for data in ("iris", "CartPole-v1")}

    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", ESTIMATOR], cwd=tmp_path, check=True)
