"""Named recipes. Any setting that a user gives takes precedence."""

from dataclasses import dataclass
from typing import Any, Literal

from evoensemble.tasks.base import TaskKind
from evoensemble.utils.checking import Checker

PresetName = Literal["classic", "compact", "accurate", "layered", "adaptive"]


@dataclass(frozen=True, kw_only=True)
class Preset:
    """The defaults of a config, and of a study's `fitness` and `ensembling`."""

    settings: dict[str, Any]
    fitness: list[Any]
    """What a study compares. An estimator takes the last."""
    ensembling: list[Any]


PRESETS = {
    "classic": Preset(
        settings={}, fitness=["control", "ensemble", "warmup"], ensembling=["random", "greedy1", "dbrr", "greedy2"]
    ),
    "compact": Preset(
        settings={
            "search": "growing_team",
            "generations": 600,
            "rows_per_generation": 960,
            "initial_connections": 3,
            "initial_weight_scale": 0.2,
            "perturbation_scale": 0.1,
            "mutated_weight_fraction": 0.1,
            "survival_fraction": 0.08,
            "add_connection_rate": 0.9,
            "delete_connection_rate": 0.2,
            "delete_node_rate": 0.05,
            "hidden_activation": "random",
            "output_activation": "random",
            "activation_options": ["tanh", "gauss"],
            "activation_mutation_rate": 0.01,
            "immigrants": 0.3,
            "size_price": 0.003,
            "species_budget": 1,
            "refit_passes": 60,
            "snapshots": 0,
        },
        fitness=["residual"],
        ensembling=["evolved_team"],
    ),
    "accurate": Preset(
        settings={
            "search": "mixed",
            "population": 12,
            "generations": 6,
            "team_size": 6,
            "vote": "mean",
            "snapshots": 0,
        },
        fitness=["complement"],
        ensembling=[{"name": "caruana", "rounds": 16, "criterion": "loss", "size": 16, "calibrate": True}],
    ),
    "layered": Preset(
        settings={
            "genome": "layers",
            "population": 12,
            "generations": 4,
            "survival_fraction": 0.33,
            "team_size": 4,
            "vote": "mean",
            "archive": 8,
            "archive_members": 4,
            "snapshots": 0,
        },
        fitness=["complement"],
        ensembling=[
            {"name": "caruana", "rounds": 12, "criterion": "loss", "start": 3, "size": 12, "votes": "probabilities"}
        ],
    ),
}
_STRATEGY = {"steps": "auto", "population": 32, "episodes": 1, "survival_bonus": False, "snapshots": 0}
TASK_PRESETS = {
    ("control", "accurate"): Preset(
        settings={"search": "cma", **_STRATEGY}, fitness=["control"], ensembling=["greedy2"]
    ),
    ("control", "adaptive"): Preset(
        settings={"search": "specialists", **_STRATEGY}, fitness=["excess"], ensembling=["trial"]
    ),
}
"""Those that a kind of task has in place of the usual one, or alone."""


def preset_for(task: TaskKind, name: PresetName) -> Preset:
    """What the name stands for on this kind of task. For one that it lacks, see `check_preset`."""
    return TASK_PRESETS.get((task.name, name)) or PRESETS.get(name, PRESETS["classic"])


def check_preset(check: Checker, task: TaskKind, name: PresetName, where: str) -> None:
    """Refuse a preset that only another kind of task has."""
    if name not in PRESETS and (task.name, name) not in TASK_PRESETS:
        kinds = " and ".join(kind for kind, preset in TASK_PRESETS if preset == name)
        check.add(where, f"{name} is for {kinds} tasks, and this is {task.name}. Use accurate.")
