"""What each release stored opens, whole, in this one. The samples are never rewritten."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from evoensemble import load, load_results
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.rows import Rows
from evoensemble.data.sources import Reading
from evoensemble.ensemble.pool import Pool
from evoensemble.features.kinds import Formula, Key
from evoensemble.members.base import unpack
from evoensemble.search.checkpoints import FORMAT as CHECKPOINT
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.storage.formats import HISTORY
from evoensemble.tasks.control.selection import EpisodeTester
from evoensemble.utils.errors import UserError
from tests.helpers import evolve


@pytest.fixture
def expected(samples):
    return json.loads((samples / "v1" / "expected.json").read_text())


@pytest.mark.parametrize("name", ["neat", "layers"])
def test_version_1_classifiers(samples, expected, name):
    model = load(samples / "v1" / f"{name}.npz")
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(expected["rows"])), expected[name], atol=1e-4)
    assert model.classes_.tolist() == ["no", "yes"]


def test_version_1_policy(samples, expected):
    policy = load(samples / "v1" / "policy.npz")
    np.testing.assert_allclose(
        [policy(np.array(own)) for own in expected["observations"]], expected["policy"], atol=1e-4
    )


def test_version_1_checkpoint(samples, expected):
    checkpoint = Checkpoint(samples / "v1" / "checkpoint.npz", "sample")
    evolved = evolve("control", population=4, generations=2, checkpoint=checkpoint, seed=1)  # not the sample's seed
    assert evolved.history["best_fitness"] == expected["best_fitness"] and len(evolved.members) == 4


def test_version_1_results(samples, tmp_path):
    results = load_results(samples / "v1" / "results")
    assert len(results.trials) == 2 and len(results.histories) == 2 and len(results.curves) and len(results.weights)
    for row in results.trials.itertuples():
        trial = results.trial(row.study, row.method, row.seed)
        by_row = trial.predictions(row.algorithm)
        assert (by_row["label"] == by_row["prediction"]).mean() == pytest.approx(row.test_score)
        np.testing.assert_allclose(trial.pool("validation").T.groupby("member").sum(), 1)
    assert results.trial("sample", "control", 0).model("greedy2").predict(np.ones((1, 4))).shape == (1,)
    (path,) = (samples / "v1").rglob("history.npz")
    assert [len(unpack(members)) for _, members in HISTORY.load(path)["snapshots"]] == [4, 4]

    newer = shutil.copytree(samples / "v1" / "results" / "sample", tmp_path / "newer")
    (newer / "study.json").write_text('{"version": 99}')
    with pytest.raises(UserError, match="Upgrade evoensemble"):
        load_results(newer)


def test_version_2_classifier(samples):
    expected = json.loads((samples / "v2" / "expected.json").read_text())
    model = load(samples / "v2" / "folded.npz")
    np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected["folded"], atol=1e-4)


def test_version_2_checkpoint(samples):
    state = Checkpoint(samples / "v2" / "checkpoint.npz", "sample").load(1)
    assert len(state["search"]["other_folds"]) == 1 and len(unpack(state["chronicle"]["kept"]["latest"][0][1])) == 2


def test_version_2_trial(samples):
    results = load_results(samples / "v2" / "results")
    (row,) = results.trials.itertuples()
    trial = results.trial("sample", "complement", 8)
    by_row = trial.predictions("best")
    training = Rows.load(next((samples / "v2").rglob("train.npz")))
    assert (by_row["label"] == by_row["prediction"]).mean() == pytest.approx(row.test_score)
    out_of_fold = trial.pool("train")[results.weights["member"].item()].to_numpy().argmax(axis=1)
    assert (out_of_fold == training.labels).mean() == pytest.approx(row.selection_score)
    assert trial.model("best").predict([[5.0, 3.4, 1.5, 0.2]]).tolist() == ["setosa"]
    history = HISTORY.load(next((samples / "v2").rglob("history.npz")))
    assert [len(unpack(members)) for _, members in history["snapshots"]] == [2]


def test_version_3_classifier_and_pool(samples):
    expected = json.loads((samples / "v3" / "expected.json").read_text())
    pool = Pool.load(samples / "v3" / "pool.npz")
    model = load(samples / "v3" / "model.npz")
    rows = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict_proba(rows), expected["model"], atol=1e-4)
    assert Preprocessing.from_content(pool.description["preprocessing"]) == model.preprocessing
    values = model.preprocessing.schema.parse(rows, Reading(), "rows")
    np.testing.assert_array_equal(values[["rate", "weight", "born"]], [[0.45, 1.125, 33], [0.9, np.nan, -365]])


def test_version_3_regressor_and_its_trial(samples):
    expected = json.loads((samples / "v3/regressor.json").read_text())
    model = load(samples / "v3/regressor.npz")
    rows = pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(rows), expected["predictions"], rtol=1e-5)
    results = load_results(samples / "v3" / "results")
    trial = results.trial("sample", "control", 0)
    for found in model, trial.model("uniform"):
        np.testing.assert_allclose(found.predict_interval(rows, 0.8), expected["intervals"], rtol=1e-5)
    errors = trial.pool().mean(axis=1) - trial.predictions("uniform")["label"]
    assert (errors**2).mean() ** 0.5 == pytest.approx(results.trials["test_score"].item(), rel=1e-4)
    snapshots = HISTORY.load(next((samples / "v3").rglob("history.npz")))["snapshots"]
    assert unpack(snapshots[-1][1]).vote == "average"
    path = samples / "v3" / "checkpoint.npz"
    assert Checkpoint(path, CHECKPOINT.load(path)["fingerprint"]).load(2)["generation"] == 2


def test_version_3_mixed_model(samples):
    expected = json.loads((samples / "v3" / "mixed.json").read_text())
    model = load(samples / "v3" / "mixed.npz")
    assert set(model.members.families) == {"boosting", "layers", "linear", "kernel", "forest"}
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(expected["rows"])), expected["answers"], atol=1e-4)


@pytest.mark.parametrize("kind", ["knora", "gate"])
def test_version_4_combiners(samples, kind):
    expected = json.loads((samples / "v4/by_row.json").read_text())
    model = load(samples / "v4" / f"{kind}.npz")
    assert model.combiner.kind == kind
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(expected["rows"])), expected[kind], atol=1e-4)


def test_version_4_control_trial(samples):
    results = load_results(samples / "v4" / "results")
    (row,) = results.trials.itertuples()
    policy = results.trial("sample", "control", 0).model("best")
    assert row.steps == results.histories["steps"].max() and policy.members.recurrent
    replayed = EpisodeTester(policy.members, policy.spec, 0).rewards(policy.combiner)
    np.testing.assert_allclose([replayed.mean(), replayed.min()], [row.test_score, row.worst_tenth], rtol=0.02)
    path = next((samples / "v4").rglob("checkpoint.npz"))
    state = Checkpoint(path, CHECKPOINT.load(path)["fingerprint"]).load(10**9)
    assert state["chronicle"]["history"]["steps"][-1] == row.steps and state["search"]["strategy"]["_mean"].any()


@pytest.fixture
def fifth(samples):
    """The answers that were recorded with the samples of version 5."""
    recorded = json.loads((samples / "v5/expected.json").read_text())
    return recorded | {"rows": pd.DataFrame(recorded["rows"])}


def test_version_5_classifier_keeps_its_positive_class(samples, fifth):
    model = load(samples / "v5/classifier.npz")
    assert model.classes_.tolist() == ["claim", "none"]
    assert model.get_params() == {"threshold": 0.15, "pos_label": "claim"}
    np.testing.assert_allclose(model.predict_proba(fifth["rows"]), fifth["probabilities"], atol=1e-4)
    assert model.predict(fifth["rows"]).tolist() == fifth["labels"]


def test_version_5_mixed_regressor_keeps_its_floor_and_intervals(samples, fifth):
    model = load(samples / "v5/regressor.npz")
    assert model.members.kind == "mixed"
    assert model.units.floor == 0
    assert {type(encoded.feature) for encoded in model.members.evolved.features.values()} == {Formula, Key}
    np.testing.assert_allclose(model.predict(fifth["rows"]), fifth["predictions"], atol=1e-3)
    np.testing.assert_allclose(model.predict_interval(fifth["rows"], 0.8), fifth["intervals"], atol=1e-3)


def test_version_5_policy(samples, fifth):
    policy = load(samples / "v5/policy.npz")
    actions = [policy(np.array(observation)) for observation in fifth["observations"]]
    np.testing.assert_allclose(actions, fifth["actions"], atol=1e-4)


def test_version_5_trial(samples, fifth):
    results = load_results(samples / "v5/results")
    trial = results.trial("sample", "control", 0)
    np.testing.assert_allclose(trial.model("uniform").predict_proba(fifth["rows"]), fifth["trial"], atol=1e-4)

    rows = Rows.load(next((samples / "v5").rglob("test.npz")))
    probabilities = trial.model("uniform").combined(rows.features)
    assert log_loss(rows.labels, probabilities) == pytest.approx(results.trials["test_score"].item(), rel=1e-4)
    assert trial.pool().index.tolist() == trial.predictions("uniform").index.tolist()


def test_version_5_history_and_checkpoint(samples):
    history = HISTORY.load(next((samples / "v5").rglob("history.npz")))
    _, last_members = history["snapshots"][-1]
    assert len(unpack(last_members)) == 4
    path = next((samples / "v5").rglob("checkpoint.npz"))
    checkpoint = Checkpoint(path, CHECKPOINT.load(path)["fingerprint"])
    assert checkpoint.load(2)["generation"] == 2
