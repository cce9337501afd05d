"""Exported files, run by onnxruntime, against the models that they came from."""

import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, Discrete
from PIL import Image
from typer.testing import CliRunner

from evoensemble import EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, load
from evoensemble.cli.commands import app
from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.schema import Schema
from evoensemble.data.sources import Reading
from evoensemble.ensemble.combiners.calibrated import Calibrated
from evoensemble.ensemble.combiners.gate import Gate
from evoensemble.ensemble.combiners.knora import Knora
from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.members.families import forest
from evoensemble.members.neat.activations import NAMES
from evoensemble.models.onnx import combiners
from evoensemble.models.onnx import export as whole
from evoensemble.models.onnx import families as mixed
from evoensemble.models.onnx.columns import Columns
from evoensemble.models.onnx.graph import Graph
from evoensemble.models.policy import Policy
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.catalogue import COMBINERS, FAMILIES, MEMBERS
from evoensemble.utils.errors import UserError
from tests.helpers import make_rows, mutated

pytestmark = pytest.mark.filterwarnings("ignore:Column .* is unlike")
NUMBER_TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32}
CITIES = ["Paris", "Zürich", "Straße 1", "İzmir", "Москва", "a|b (c)*", "1", "2.5"]


def table(count, seed):
    rng = np.random.default_rng(seed)
    moments = pd.Timestamp("1965-01-01") + pd.to_timedelta(rng.integers(2**31, size=count), "s")
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=count).round(2),
            "city": rng.choice(CITIES, count),
            "_9": rng.lognormal(size=count),
            "when": moments.astype(str),
            "shop": [f"s{number}" for number in rng.integers(60, size=count)],
            "is new": rng.choice(["yes", "no"], count),
            "start": moments.strftime("%H:%M:%S"),
            "seller": [f"p{number}" for number in rng.integers(60, size=count)],
        }
    )
    amounts = np.exp(frame["size"] + frame["city"].str.len() / 5 + moments.day_of_week / 5 + rng.normal(0, 0.3, count))
    return frame.mask(rng.random(frame.shape) < 0.05), amounts


TRAINING, AMOUNTS = table(240, 0)
GRADES = pd.qcut(AMOUNTS, 3, ["low", "mid", "high"]).astype(str)
ROWS = pd.concat([TRAINING, table(200, 1)[0], TRAINING[:20].assign(city="Oslo", shop="new")], ignore_index=True)


def run(path, rows):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session, feeds = onnxruntime.InferenceSession(path, options), {}
    for given in session.get_inputs():
        values = rows[given.name]
        is_text = given.type == "tensor(string)"
        values = (
            values.astype("str").fillna("").to_numpy(object)
            if is_text
            else np.asarray(values, NUMBER_TYPES[given.type])
        )
        feeds[given.name] = values if values.ndim > 1 else values[:, None]
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True))


@pytest.fixture
def exported(tmp_path):
    def answers(model, rows):
        model.to_onnx(tmp_path / "model.onnx")
        return run(tmp_path / "model.onnx", rows)

    return answers


@pytest.fixture
def check(exported):
    def compare(model, rows=ROWS):
        answers = exported(model, rows)
        if "prediction" in answers:
            np.testing.assert_allclose(answers["prediction"], model.predict(rows), 0, 1e-4 * model.units.spread)
        else:
            np.testing.assert_allclose(answers["probabilities"], model.predict_proba(rows), 0, 1e-4)
            assert answers["label"].tolist() == model.predict(rows).tolist()

    return compare


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(forest, "MOST_TREES", 3)


def fitted(preset, y=GRADES, X=TRAINING, **given):
    maker = EvolvedEnsembleRegressor if y is AMOUNTS else EvolvedEnsembleClassifier
    return maker(preset, effort=0.02, random_state=0, **given).fit(X, y)._model


@pytest.fixture(scope="module")
def classic():
    return fitted("classic", population=6, ensembling="uniform")


@pytest.fixture(scope="module")
def small():
    return fitted("classic", X=TRAINING[["size", "_9"]], population=4)


@pytest.mark.parametrize("y", [GRADES, AMOUNTS], ids=["classes", "numbers"])
@pytest.mark.parametrize("preset", ["classic", "compact", "layered"])
def test_each_preset_gives_the_same_answers(preset, y, check):
    check(fitted(preset, y, population=3, generations=2, settings={"max_epochs": 3} if preset == "layered" else {}))


@pytest.mark.parametrize("y", [GRADES, GRADES == "low", AMOUNTS], ids=["three", "two", "numbers"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_same_answers(family, y, check):
    settings = {"families": [family]}
    model = fitted("accurate", y, population=2, generations=1, ensembling="uniform", settings=settings)
    assert family in model.members.families
    check(model)


@pytest.mark.parametrize("columns", [["city"], ["size"]])
def test_a_table_of_one_kind_of_column(columns, check):
    check(fitted("accurate", X=TRAINING[columns], population=6, generations=1, ensembling="uniform"))


@pytest.mark.parametrize("name", ["v1/neat", "v1/layers", "v2/folded", "v3/model", "v3/mixed", "v3/regressor"])
def test_older_models_export(name, samples, check):
    model, rng, rows = load(samples / f"{name}.npz"), np.random.default_rng(0), {}
    for column in model.preprocessing.schema.used:
        step = model.preprocessing.steps[column.name]
        values = rng.choice(step["levels"], 50) if "levels" in step else rng.normal(step["centre"], step["spread"], 50)
        texts = {"date": ["2024-03-16", "2023-12-01"], "time": ["9:30", "17:05:10"], "boolean": ["yes", "no"]}
        rows[column.name] = rng.choice(texts[column.kind], 50) if column.kind in texts else values
    check(model, pd.DataFrame(rows))


@pytest.mark.parametrize("activation", NAMES)
def test_each_activation(activation, small, check):
    members = mutated(3, rows=make_rows(features=small.shape[0]))
    genes = members.genes.copy()
    genes["activation"], genes["weight"] = NAMES.index(activation), genes["weight"] / 4
    check(replace(small, members=replace(members, genes=genes), combiner=Combiner(np.ones(3))), TRAINING[:40])


@pytest.mark.parametrize("ballots", ["auto", "hard", "probabilities"])
def test_each_combiner(ballots, small, check):
    rng, members = np.random.default_rng(0), mutated(20, rows=make_rows(features=small.shape[0]))
    weights, stored = rng.integers(3, size=20) / 10, rng.integers(2, size=(30, small.shape[0])).astype(np.float32)
    for combiner in (
        Combiner(weights, ballots),
        Calibrated(weights, ballots, factor=0.7, offsets=rng.normal(size=3)),
        Stack(weights, ballots, stack=rng.normal(0, 0.2, (3, 61))),
        Gate(weights, ballots, slopes=rng.normal(size=(20, small.shape[0]))),
        Knora(weights, ballots, rows=stored, hits=(rng.random((30, 20)) < 0.05) & (weights > 0), neighbours=3),
    ):
        check(replace(small, members=members, combiner=combiner), TRAINING[:60])


@pytest.mark.parametrize(("ensembling", "y"), [("knora", GRADES), ("gate", AMOUNTS)], ids=["knora", "gate"])
def test_a_combiner_reads_the_encoded_rows_while_its_members_read_the_columns(ensembling, y, check, monkeypatch):
    monkeypatch.setattr("evoensemble.ensemble.algorithms.gate.PENALTIES", (3.0,))  # or folds may prefer a plain vote
    model = fitted("accurate", y, population=3, generations=1, ensembling=ensembling)
    assert model.combiner.kind == ensembling
    check(model)


def test_nothing_in_the_catalogue_is_forgotten():
    assert set(whole.MEMBERS) == set(MEMBERS) - {"predictions"}
    assert set(mixed.FAMILIES) == set(FAMILIES) and {*combiners.COMBINERS, "trial"} == set(COMBINERS)


def read_both_ways(training, rows, tmp_path, **reading):
    schema, values = Schema.infer(training, Reading(**reading), "X")
    preprocessing, graph = Preprocessing.fit(schema, values), Graph(list(training))
    columns = Columns(graph, preprocessing)
    graph.output("columns", columns.unencoded(), len(preprocessing.levels))
    graph.output("features", columns.encoded(), len(preprocessing.names))
    graph.save(tmp_path / "columns.onnx")
    answers, values = run(tmp_path / "columns.onnx", rows), schema.parse(rows, Reading(), "X")
    np.testing.assert_array_equal(answers["columns"], preprocessing.columns(values))
    np.testing.assert_array_equal(answers["features"], preprocessing.encode(values))


def test_short_decimals_dates_and_times_are_read_to_the_last_bit(tmp_path):
    """A tree may split exactly at a new row's value."""
    read_both_ways(TRAINING.drop(columns="_9"), ROWS, tmp_path)
    dates = ["2000-02-29", "1900-03-01T23:59", "1969-12-31 12:00:00.25", "2100-12-31", "NaT", "-"]
    read_both_ways(TRAINING[["when"]], pd.DataFrame({"when": dates}), tmp_path)


def test_categories_are_matched_as_the_model_matches_them(tmp_path):
    texts = [*CITIES, *map(str.upper, CITIES), " paris\t", "Zu\u0308rich", "1.0", "True", "N/A", "", "Pari", "a", "2x5"]
    rows = pd.DataFrame({"city": texts})
    read_both_ways(TRAINING[["city"]], rows, tmp_path)
    read_both_ways(TRAINING[["city"]], rows, tmp_path, missing=["Paris", "1"])
    declared = TRAINING[["city"]].copy()
    declared.attrs["declared"] = ["city"]
    read_both_ways(declared, rows, tmp_path)
    many = pd.DataFrame({"code": np.arange(2500).repeat(2)})
    read_both_ways(many, many[::2] * 1.0 + 5, tmp_path, types={"code": "category"})


def test_a_number_that_marks_a_gap_and_a_wild_one(tmp_path):
    rows = pd.DataFrame({"size": [*np.arange(60) % 7 / 10, -999.9, 1e9]})
    read_both_ways(rows, rows, tmp_path, missing=["-999.9"])


@pytest.mark.parametrize(
    ("column", "text"), [("when", "03/04/2021"), ("when", "2023-02-29"), ("start", "1:30 pm"), ("is new", "maybe")]
)
def test_text_that_cannot_be_read_stops_the_run(column, text, classic, exported):
    with pytest.raises(Exception, match=f"Column '{column}' needs"):
        exported(classic, ROWS[:3].assign(**{column: text}))


def test_no_rows(classic, exported):
    assert exported(classic, ROWS[:0])["probabilities"].shape == (0, 3)


@pytest.mark.parametrize("actions", [Discrete(4, start=5), Box(-1, 3, (2, 2)), Box(0, 200, (4,), np.uint8)], ids=str)
def test_a_policy_acts_the_same(actions, exported):
    rng, weights = np.random.default_rng(0), np.array([1.0, 0, 3])
    bounds = np.array([actions.low, actions.high]) if isinstance(actions, Box) else None
    spec = EnvironmentSpec(
        source=GymSource(gym="Any-v0", observe=[4, 0, 2]),
        centre=rng.normal(size=3),
        spread=rng.uniform(1, 2, 3),
        outputs=4,
        first_action=5,
        bounds=bounds,
        hidden=2,
    )
    members = mutated(3, 10, rows=make_rows(features=3, classes=4))
    observations = rng.normal(0, 3, (100, 5)).astype(np.float32)
    for combiner in (Combiner(weights), Gate(weights, slopes=rng.normal(size=(3, 3)))):
        policy = Policy(members, combiner, spec)
        taken = exported(policy, {"observation": observations})["action"]
        np.testing.assert_allclose(taken, [policy(one) for one in observations], atol=1e-4)
        assert len(np.unique(taken, axis=0)) > 1 and taken.dtype == actions.dtype


def test_a_loaded_policy_exports_itself(samples, tmp_path):
    policy, observations = load(samples / "v1/policy.npz"), np.eye(3, dtype=np.float32)
    policy.to_onnx(tmp_path / "policy.onnx")
    taken = run(tmp_path / "policy.onnx", {"observation": observations})["action"]
    np.testing.assert_allclose(taken, list(map(policy, observations)), atol=1e-4)


def test_what_cannot_be_exported_is_named(classic, samples, tmp_path, monkeypatch):
    class Oracle(Combiner):
        kind = "oracle"

    policy = load(samples / "v1/policy.npz")
    for model, said in (
        (replace(classic, combiner=Oracle(classic.combiner.weights)), "combiner 'oracle'"),
        (replace(policy, combiner=Oracle(policy.combiner.weights)), "combiner 'oracle'"),
        (replace(policy, members=replace(policy.members, recurrent=True)), "Recurrent"),
        (fitted("classic", X=TRAINING[["size"]].set_axis(["label"], axis=1), population=4), "Column 'label'"),
    ):
        with pytest.raises(UserError, match=said):
            model.to_onnx(tmp_path / "model.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(UserError, match="`onnx` extra"):
        classic.to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_commands(samples, tmp_path, monkeypatch):
    def command(name, model, output):
        ended = CliRunner().invoke(app, [name, str(samples / model), "--output", output])
        return str(ended.exception or ended.output)

    monkeypatch.chdir(tmp_path)
    assert "Wrote" in command("export", "v3/regressor.npz", "model.onnx")
    assert run("model.onnx", {"size": [1.0, np.nan]})["prediction"].shape == (2,)
    assert "exists already" in command("export", "v3/mixed.npz", "model.onnx")
    assert "only a policy" in command("play", "v3/mixed.npz", "walk.gif")
    assert "ends in .gif" in command("play", "v1/policy.npz", "walk.mp4")
    assert "reward" in command("play", "v1/policy.npz", "walk.gif")
    with Image.open("walk.gif") as animation:
        assert animation.n_frames > 1
    monkeypatch.setattr(PendulumEnv, "render", lambda _: 1 / 0)
    with pytest.warns(match="failed to draw"):
        assert "no pictures" in command("play", "v1/policy.npz", "other.gif")
