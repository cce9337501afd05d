"""A search that uses only public names, in the estimators, in planning and across checkpoints."""

import pickle
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnxruntime
import pytest
from sklearn import datasets
from sklearn.base import clone
from sklearn.neural_network import MLPRegressor

from evoensemble import Choice, EvolvedEnsembleClassifier, EvolvedEnsembleRegressor, Search, load, networks
from evoensemble.pipeline.plan import Plan
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.utils.errors import UserError
from examples.climb import Climb
from tests.helpers import evolve, outputs

X, Y = datasets.load_iris(return_X_y=True)
CLIMB = "examples.climb:Climb"


def classifier(search, **settings):
    settings = {"search": search, **settings}
    return EvolvedEnsembleClassifier("classic", population=12, generations=15, settings=settings, random_state=0)


def plan(config, **study):
    return Plan({"studies": {"s": {"data": "iris", "fitness": ["control"], "configs": {"default": config}} | study}})


@dataclass
class GrowSettings:
    keep: int = 3
    tags: tuple[str, ...] = ("a",)

    def __post_init__(self):
        if self.keep > 10:
            raise ValueError("keep fewer")


class Grow(Search):
    """On NEAT's operators, with members and generators in its state."""

    def __init__(self, neat, population, seed, settings: GrowSettings):
        assert isinstance(settings.tags, tuple)
        self.neat = neat
        self.keep = settings.keep
        self.own_rng = np.random.default_rng(seed)
        self.members = neat.initial(population)

    def ask(self, generation):
        self.generation = generation
        return self.members

    def tell(self, fitness):
        fittest = np.argsort(-fitness)[: self.keep]
        parents = self.own_rng.choice(fittest, (len(fitness) - self.keep, 2))
        self.members = self.members.take(fittest).join(self.neat.mutate(self.neat.cross(self.members, parents)))
        return {"even": 1} if self.generation % 2 == 0 else None

    def get_state(self):
        return vars(self) | {"neat": None}

    def set_state(self, state):
        vars(self).update(state, neat=self.neat)


class LeastSquares(Search):
    """It reads the training rows."""

    def __init__(self, X, y, ridge: float):
        self.weights = np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ y)

    def ask(self, generation):
        return networks(self.weights[None, :, None])

    def tell(self, fitness): ...
    def get_state(self): ...
    def set_state(self, state): ...


@dataclass
class Planes:
    slopes: np.ndarray

    def __len__(self):
        return len(self.slopes)

    def outputs(self, X):
        return self.slopes @ X.T

    def take(self, positions):
        return Planes(self.slopes[positions])

    def join(self, other):
        return Planes(np.concatenate([self.slopes, other.slopes]))


class WithOwnMembers(Climb):
    def ask(self, generation):
        return Planes((self.layers[0] @ self.layers[1]).transpose(0, 2, 1))

    def result(self):
        return None


def test_networks_compute_what_scikit_learns_do():
    rng = np.random.default_rng(0)
    oracle = MLPRegressor(hidden_layer_sizes=(5, 2)).partial_fit(X, rng.normal(size=(len(X), 3)))
    weights = [np.stack([np.zeros_like(layer), layer]) for layer in oracle.coefs_]
    biases = [np.stack([np.zeros_like(layer), layer]) for layer in oracle.intercepts_]
    members = networks(weights, biases, activation="relu")
    members.check()
    np.testing.assert_allclose(members.outputs(X), [np.zeros((3, len(X))), oracle.predict(X).T], atol=1e-5)
    for wrong in (weights[0][0], weights[::-1], weights[0] * np.nan):
        with pytest.raises(ValueError, match=r"shapes|NaN"):
            networks(wrong)


@pytest.mark.parametrize("search", [Climb, CLIMB, Grow, {"name": Climb, "stride": 0.2}], ids=str)
def test_its_model_learns_and_is_saved_and_exported(search, tmp_path):
    model = clone(classifier(search)).fit(X, Y)
    assert model.score(X, Y) > 0.85
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(X), model.predict_proba(X))
    model.to_onnx(tmp_path / "model.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "model.onnx").get_outputs()


def test_its_settings_and_columns_take_effect():
    still, moving = (classifier(Climb, stride=stride).fit(X, Y).history_ for stride in (0.0, 0.3))
    assert still["spread"].iloc[-1] < moving["spread"].iloc[-1]
    assert classifier(Grow).fit(X, Y).history_["even"].notna().tolist()[:4] == [False, True, False, True]


def test_it_runs_under_the_default_preset_and_on_the_training_rows_of_a_numeric_target():
    target = X @ [1, -2, 3, 0.5]
    model = EvolvedEnsembleRegressor(settings={"search": LeastSquares, "ridge": 1e-3}, random_state=0)
    assert model.fit(X, target).score(X, target) > 0.99
    assert model.predict_interval(X).shape == (len(X), 2)


@pytest.mark.parametrize("search", [Climb, Grow])
def test_a_resumed_run_equals_an_unbroken_one(search, tmp_path):
    run = partial(evolve, "control", search=search, archive=2)
    run(checkpoint=Checkpoint(tmp_path / "c", "x"), generations=4)
    seen = []
    resumed = run(checkpoint=Checkpoint(tmp_path / "c", "x"), progress=lambda done, _: seen.append(done))
    unbroken = run()
    assert seen == [5, 6, 7, 8] and len(unbroken.members) > 20
    np.testing.assert_equal(resumed.history, unbroken.history)
    np.testing.assert_array_equal(outputs(resumed), outputs(unbroken))


def test_members_of_its_own_class_predict_and_are_refused_by_name_where_they_would_be_stored(tmp_path):
    model = classifier(WithOwnMembers).fit(X, Y)
    assert pickle.loads(pickle.dumps(model)).score(X, Y) > 0.7
    study = partial(evolve, search=WithOwnMembers, progress=pytest.fail)
    for store in (model.save, model.to_onnx, lambda path: study(checkpoint=Checkpoint(path, "x"))):
        with pytest.raises(UserError, match="Planes"):
            store(tmp_path / "file")


@pytest.mark.parametrize(
    ("method", "body", "said"),
    [
        ("ask", lambda self, generation: 1 / 0, "raised ZeroDivisionError in test_user_search.py, line"),
        ("ask", lambda self, generation: self.layers[0], "returned ndarray from `ask`.*evoensemble.networks"),
        ("ask", lambda self, generation: networks(self.layers[0]), r"returned networks .* \(4, 8\), not \(4, 3\)"),
        ("tell", lambda self, fitness: {"best": fitness}, "returned .* from `tell`"),
        ("result", lambda self: "done", "returned str from `result`"),
        ("get_state", lambda self: {"me": self}, "put a Faulty in its state"),
    ],
)
def test_its_faults_are_named(method, body, said, tmp_path):
    faulty = type("Faulty", (Climb,), {method: body})
    with pytest.raises(UserError, match=f"(?s)Faulty {said}"):
        evolve(search=faulty, checkpoint=Checkpoint(tmp_path / "c", "x"))


@pytest.mark.parametrize(
    ("config", "study", "said"),
    [
        ({"search": CLIMB, "stride": "far"}, {}, "stride: 'far' is not valid"),
        ({"search": CLIMB, "strid": 1}, {}, "Did you mean 'stride'"),
        ({"stride": 1}, {}, "stride: unknown key"),
        ({"search": "examples.climb:Clim", "stride": 1}, {}, "There is a mistake.*Cannot load"),
        ({"search": "neet"}, {}, "Did you mean 'neat'"),
        ({"search": 3}, {}, "is not a Search"),
        ({"search": f"{__name__}:Planes"}, {}, "lacks `ask`, `tell`"),
        ({"search": f"{__name__}:Grow", "keep": 11}, {}, "keep fewer"),
        ({"search": f"{__name__}:LeastSquares"}, {}, "ridge: the search requires it"),
        ({"search": f"{__name__}:LeastSquares", "ridge": 1}, {"data": {"gym": "CartPole-v1"}}, "needs labelled rows"),
        ({"search": CLIMB}, {"sweep": {"random": 2, "ranges": {"hidden": [1, "x"]}}}, "ranges.hidden: 'x'"),
    ],
)
def test_its_settings_are_checked_before_any_job(config, study, said):
    with pytest.raises(UserError, match=f"(?s){said}"):
        plan(config, **study)


class Borrowing(Climb):
    def __init__(self, population=7, step_size="wide", vote=None): ...


class Clashing(Climb):
    def __init__(self, vote=3): ...


def test_a_name_that_only_another_search_reads_is_free_and_one_that_the_trial_reads_is_not():
    made = plan({"search": f"{__name__}:Borrowing"}, preset="accurate")
    (settings,) = [content["settings"] for content in made.contents.values() if "search" in content]
    assert (settings["population"], settings["step_size"], settings["vote"]) == (7, "wide", "mean")
    with pytest.raises(UserError, match="setting `vote`"):
        plan({"search": f"{__name__}:Clashing"})


def scaled(generation, *, factor: float = 1.0):
    return factor * generation.own_fitness()


def top(selection, count=1):
    return Choice(weights=np.isin(np.arange(len(selection)), selection.ranking[:count]).astype(float))


@dataclass
class Scaled:
    factor: float

    def __call__(self, generation):
        return scaled(generation, factor=self.factor)


@pytest.mark.parametrize(
    ("fitness", "ensembling"),
    [
        (lambda generation: 2 * generation.own_fitness(), lambda selection: top(selection, 3)),
        (partial(scaled, factor=2), partial(top, count=3)),
        ({"name": scaled, "factor": 2}, {"name": top, "count": 3}),
        (Scaled(2), {"name": partial(top), "count": 3}),
    ],
)
def test_estimators_take_heuristics_and_algorithms_as_functions(fitness, ensembling):
    plain = EvolvedEnsembleClassifier("classic", population=12, generations=2, fitness="control", random_state=0)
    model = clone(clone(plain).set_params(fitness=fitness, ensembling=ensembling)).fit(X, Y)
    assert len(model.members_) == 3
    assert model.history_["best_fitness"][0] == 2 * plain.fit(X, Y).history_["best_fitness"][0]
