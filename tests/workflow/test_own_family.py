"""A family in a file of the workflow folder, and one of scikit-learn's, through a study, a rerun and an estimator."""

import subprocess
import sys

import pytest

from evoensemble import load_results
from evoensemble.utils.errors import UserError
from tests.workflow.lab import ROOT, Lab

SMALL = {"preset": "accurate", "effort": 0.2, "population": 3, "snapshots": 2}
MACHINES = {"name": "sklearn.svm.SVC", "space": {"C": [0.1, 1, 10]}}
CONFIGS = {"mine": SMALL | {"families": ["mine:Bumps"]}, "library": SMALL | {"families": [MACHINES]}}
STUDY = {"data": "iris", "seeds": 1, "baselines": [], "fitness": ["complement"], "ensembling": ["caruana"]}
MODEL = "results/own/trials/iris/mine/complement/seed-0/models/caruana.npz"
PROGRAM = f"""
from sklearn.datasets import load_iris
from evoensemble import EvolvedEnsembleClassifier, load
X, y = load_iris(return_X_y=True)
model = EvolvedEnsembleClassifier(effort=0.03, settings={{"families": ["mine:Bumps", {MACHINES}]}}, random_state=0)
assert model.fit(X, y).score(X, y) > 0.9
assert len(set(load("{MODEL}").predict(X))) == 3
"""


def test_families_run_through_a_study_and_an_edit_reruns_only_their_jobs(tmp_path):
    source = (ROOT / "examples/radial_basis.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    lab = Lab(tmp_path, {"studies": {"own": STUDY | {"configs": CONFIGS}}})
    lab.run("results/own/trials.csv", MODEL)

    scores = lab.table("own").set_index("config")["test_score"]
    assert scores["mine"] > 0.85 and scores["library"] > 0.85
    with pytest.raises(UserError, match=r"'sklearn.svm.SVC' cannot be stored"):
        load_results(tmp_path / "results").trial("own", "complement", 0, config="library").model("caruana")

    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)

    (tmp_path / "mine.py").write_text(source.replace("NEWTON_STEPS = 6", "NEWTON_STEPS = 5"), encoding="utf-8")
    rerun = {job for job in lab.planned() if job.startswith(("evolve ", "ensemble ", "survey "))}
    assert "evolve own iris mine complement 0" in rerun
    assert not any("library" in job for job in rerun)


def test_a_mistaken_family_is_named_before_any_job(tmp_path):
    config = SMALL | {"families": ["boosting", {"name": "sklearn.svm.SVR"}]}
    lab = Lab(tmp_path, {"studies": {"own": STUDY | {"configs": {"default": config}}}})
    assert "families[1]: sklearn.svm.SVR is a regressor" in lab.run("--dry-run", fails=True)
