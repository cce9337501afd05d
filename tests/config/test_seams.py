"""Each part reads its own settings, says what it needs, and enters only the digests of the jobs that run it."""

import re

import numpy as np
import pytest
from sklearn import datasets

from evoensemble import Choice, EvolvedEnsembleClassifier
from evoensemble.pipeline import digests
from evoensemble.pipeline.plan import Plan
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.utils.errors import UserError
from tests.helpers import evolve, outputs, run
from tests.tasks.test_control import EpisodeSelection, train

SOURCE = digests.SOURCE / "evoensemble"
CARTPOLE = {"gym": "CartPole-v1"}


def plan(config=None, **study):
    return Plan({"studies": {"s": {"data": "heart", "configs": {"default": config or {}}} | study}})


@pytest.mark.parametrize(
    ("study", "name", "value"),
    [
        ({}, "episodes", 5),
        ({}, "max_epochs", 3),
        ({"preset": "accurate"}, "add_node_rate", 0.5),
        ({"preset": "layered"}, "elitism", 3),
        ({"data": CARTPOLE}, "gradient_steps", 2),
        ({"data": CARTPOLE}, "own_metric", "accuracy"),
        ({"fitness": ["control"]}, "warmup_first_weight", 0.5),
        ({"fitness": ["oet1"]}, "species_budget", 3),
    ],
)
def test_an_idle_setting_gets_one_warning_and_changes_no_digest(study, name, value):
    given, plain = plan({name: value}, **study), plan(**study)
    assert len(given.notes) == 1 and name in given.notes[0] and not plain.notes
    assert given.files == plain.files


def test_a_setting_enters_only_the_trials_that_read_it():
    study = {"data": ["heart", CARTPOLE]}
    given = plan({"episodes": 5, "warmup_first_weight": 0.5}, **study)
    changed = {
        file.split("/", 4)[4].rpartition("/")[0]
        for file in given.files["s"] - plan(**study).files["s"].keys()
        if "evolve" in file
    }
    assert not given.notes
    assert changed == {
        "heart/default/warmup",
        *(f"CartPole-v1/default/{name}" for name in ("control", "ensemble", "warmup")),
    }


def curious(generation):
    assert (generation.settings.episodes, generation.settings.max_epochs) == (7, 45)
    assert not hasattr(generation.settings, "generations")
    return generation.own_fitness()


def test_an_estimator_warns_too_and_a_users_heuristic_may_read_any_setting(recwarn):
    model = EvolvedEnsembleClassifier("classic", population=12, generations=1, settings={"episodes": 7})
    model.set_params(fitness=f"{__name__}:curious").fit(*datasets.load_iris(return_X_y=True))
    assert not recwarn
    with pytest.warns(UserWarning, match="episodes: no part"):
        model.set_params(fitness="control").fit(*datasets.load_iris(return_X_y=True))


def stacked(selection):
    return Choice(weights=np.ones(len(selection)), stack=np.ones((2, 2 * len(selection) + 1)))


def test_control_refuses_a_stack_by_name():
    spec, evolved = train("CartPole-v1", generations=1, population=3)
    with pytest.raises(UserError, match="stacked returned a stack, which needs labelled rows"):
        run(EpisodeSelection(evolved.members, spec, 0), f"{__name__}:stacked")


def remembering(generation):
    """Its fitness changes if any kind of value comes back as another."""
    memory, own = generation.memory, generation.own_fitness()
    memory.setdefault("seen", {})[generation.number] = (own.astype(np.float32), np.float32(own.max()), {1}, [None])
    return own * (1 + len(repr(memory)) % 7) - sum(entry[0][::-1] for entry in memory["seen"].values())


def test_memory_is_checkpointed_as_it_was(tmp_path):
    method = f"{__name__}:remembering"
    evolve(method, checkpoint=Checkpoint(tmp_path / "c", "x"), generations=4)
    resumed, unbroken = evolve(method, checkpoint=Checkpoint(tmp_path / "c", "x")), evolve(method)
    assert resumed.history == unbroken.history
    np.testing.assert_array_equal(outputs(resumed), outputs(unbroken))


def hoarding(generation):
    generation.memory["rng"] = generation.rng
    return generation.own_fitness()


def test_what_no_checkpoint_can_hold_is_refused_at_once():
    with pytest.raises(UserError, match="hoarding put a Generator in `memory`"):
        evolve(f"{__name__}:hoarding")


@pytest.mark.parametrize(
    ("study", "foreign"),
    [
        ({}, "mlp|control\\.|search.team_evolution"),
        ({"preset": "accurate"}, "neat|control\\."),
        ({"data": CARTPOLE}, "mlp|tables|classification|search.team_evolution"),
    ],
)
def test_an_evolution_depends_on_no_code_that_it_does_not_run(study, foreign):
    for content in plan(**study).contents.values():
        if "search" in content:
            reached = {module for root in content["modules"] for module in digests._reached(root)}
            unused = f"{foreign}|diversity|algorithms|selection|ensemble.(scoring|refit)|analysis|catalogue"
            unused += "|metrics.(scoring|classification|regression)|members.sklearn"
            assert len(reached) > 20 and not [module for module in reached if re.search(unused, module)]


def files_that_mention(pattern, outside):
    """Source files that match, outside those files and folders."""
    allowed = [SOURCE / name for name in outside]
    files = [path for path in SOURCE.rglob("*.py") if not any(map(path.is_relative_to, allowed))]
    return [path.name for path in files if re.search(pattern, path.read_text(encoding="utf-8"))]


def test_only_the_tasks_know_their_kinds_and_only_control_names_an_environment():
    control_code = [
        "tasks/control",
        "pipeline/control",
        "fit/policy.py",
        "models/policy.py",
        "models/onnx/policy.py",
        "models/animation.py",
    ]
    assert not files_that_mention(r"Acrobot|CartPole|Pendulum|MountainCar|Bipedal|Lunar", outside=["tasks/control"])
    assert not files_that_mention(r"import gymnasium|GymSource|\.gym\b", outside=control_code)
    # Loading picks the class of a stored model, and the migrations know the old keys.
    asks_the_kind = r'is_control|"arena"|[=!]= "(reward|control|regression|classification)" *[:)]'
    assert not files_that_mention(asks_the_kind, outside=["tasks", "storage/migrations.py", "models/loading.py"])


def test_control_names_no_model_even_in_a_string():
    for path in (SOURCE / "tasks/control").glob("*.py"):
        assert "evoensemble.models" not in path.read_text(encoding="utf-8"), path.name
