"""What a run of evolution, of any kind of genome, asks of a task and gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from evoensemble.core.members import Members

Progress = Callable[[int, int], None]
"""Called after each generation with the number finished and the total."""


class Judge(Protocol):
    """One generation's members, facing the same rows or episodes. Higher fitness is better."""

    def __len__(self) -> int: ...

    def own(self) -> np.ndarray:
        """(members,) each member's fitness alone."""

    def teams(self, teams: np.ndarray) -> np.ndarray:
        """(teams,) values of `teams` (teams, team size) that may be averaged: accuracy, minus the loss, or reward."""

    def fitness(self, values: np.ndarray) -> np.ndarray:
        """Averages of `teams` values on the scale of `own`: their exponential for a loss, else unchanged."""

    def behaviour(self) -> np.ndarray:
        """(members, cases) integer decisions on common cases, whose disagreement measures diversity."""

    def record(self) -> dict[str, float]:
        """The task's own columns of the history, from what has been evaluated already."""


class Task(Protocol):
    """Training rows or training episodes. It never holds selection or test data."""

    @property
    def inputs(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def threads(self) -> int: ...

    def judge(self, members: Members, generation: int) -> Judge:
        """Depends on nothing but its arguments and the task, so that a resumed run equals an unbroken one."""


@dataclass(frozen=True)
class Evaluated:
    """One generation, once it has been judged."""

    members: Members
    fitness: np.ndarray
    record: dict[str, float]
    """Its columns of the history."""


class Search(Protocol):
    """One kind of evolution, a generation at a time."""

    def advance(self, generation: int) -> Evaluated:
        """Make and judge `generation`, which counts from 1."""

    def state(self) -> dict[str, Any]:
        """All that the next `advance` depends on, as JSON-like values and arrays."""

    def restore(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Evolved:
    members: Members
    """The last evaluated generation, and the archive if there is one."""
    history: dict[str, list[float]]
    """Columns with a value per generation: `generation` (from 1), `best_fitness`, `mean_fitness` and more."""
    snapshots: dict[int, Members] = field(default_factory=dict)
    """The population at a few evenly spaced generations."""
    held_out: np.ndarray | None = None
    """Positions of the training rows that no gradient saw: the selection rows where there are no validation rows."""
