"""Where earlier releases kept the classes that users hold. A pickled estimator names each of them by its module."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "control.arena": "tasks.control.arena",
    "control.episodes": "tasks.control.episodes",
    "control.policy": "tasks.control.policy",
    "control.shaping": "tasks.control.shaping",
    "control.source": "tasks.control.source",
    "evolution.fitness": "search.generation",
    "layers.folded": "members.folded",
    "layers.genome": "members.layers.genome",
    "layers.members": "members.layers.members",
    "layers.network": "members.layers.network",
    "networks.members": "members.neat.members",
    "networks.wiring": "members.neat.wiring",
    "support.errors": "core.errors",
    "trial": "models.trial",
}
RENAMED = {"Regime": "Schooling"}
"""Classes, and what they were called."""


class OldNames:
    """An import hook, under which an old module holds all that its successor does."""

    def __init__(self, moved: Mapping[str, str]) -> None:
        self.moved = {f"evoensemble.{old}": f"evoensemble.{new}" for old, new in moved.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_known = any(f"{old}.".startswith(f"{name}.") for old in self.moved)
        return ModuleSpec(name, self, is_package=name not in self.moved) if is_known else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own kind of module will do."""

    def exec_module(self, module: ModuleType) -> None:
        successor = vars(import_module(self.moved[module.__name__])) if module.__name__ in self.moved else {}
        vars(module).update({RENAMED.get(name, name): value for name, value in successor.items() if name[0] != "_"})


def answer_to_old_names() -> None:
    sys.meta_path.append(OldNames(MOVED))
