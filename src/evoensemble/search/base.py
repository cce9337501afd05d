"""What a run of evolution, of any kind of genome, asks of a task and gives back."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np

from evoensemble.members.base import Members
from evoensemble.metrics.losses import Loss
from evoensemble.metrics.votes import Vote
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Settings

if TYPE_CHECKING:
    from evoensemble.data.rows import Rows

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


class RowJudge(Judge, Protocol):
    """The judge of a task that offers labelled rows."""

    rows: "Rows"
    weights: np.ndarray

    @property
    def outputs(self) -> np.ndarray: ...

    def own(self, weights: np.ndarray | None = None) -> np.ndarray: ...

    def mistakes(self, team: np.ndarray) -> np.ndarray: ...


class Task(Protocol):
    """Training rows or training episodes. It never holds selection or test data."""

    @property
    def inputs(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def threads(self) -> int: ...

    @property
    def vote(self) -> Vote: ...

    def judge(self, members: Members, generation: int) -> Judge:
        """Depends on nothing but its arguments and the task, so that a resumed run equals an unbroken one."""


class RowTask(Task, Protocol):
    """A task that offers labelled rows."""

    @property
    def rows(self) -> "Rows": ...

    @property
    def loss(self) -> Loss: ...

    @property
    def is_balanced(self) -> bool: ...

    @property
    def weights(self) -> np.ndarray:
        """(rows,), which sum to 1."""

    @property
    def rows_per_generation(self) -> int: ...

    def draw_rows(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Positions of rows, drawn with replacement in proportion to their weight."""

    def on(self, positions: np.ndarray) -> Self:
        """The same task on some of its rows."""


@dataclass
class Budget:
    """Of environment steps."""

    limit: float = math.inf
    used: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.used


class EpisodeJudge(Judge, Protocol):
    """The judge of a task that offers episodes."""

    def moments(self) -> np.ndarray:
        """(inputs + 1, inputs + 1) sums over the steps so far of the products of a 1 and the networks' inputs."""

    def lengths(self) -> np.ndarray:
        """(episodes,) of those played so far."""


class EpisodeTask(Task, Protocol):
    """A task that offers episodes."""

    @property
    def budget(self) -> Budget: ...

    @property
    def is_continuous(self) -> bool: ...

    def judge(self, members: Members, generation: int, steps: int | None = None, times: int = 1) -> EpisodeJudge:
        """Episodes end after `steps`, and there are `times` as many as usual."""


@dataclass(frozen=True)
class Evaluated:
    """One generation, once it has been judged."""

    members: Members
    fitness: np.ndarray
    record: dict[str, float]
    """Its columns of the history."""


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


class Search(ABC):
    """One kind of evolution. It is asked for members and told their fitness, and the caller owns the loop."""

    genome: ClassVar[str]
    """The kind of members that it makes."""
    reads: ClassVar[tuple[type, ...]]
    needs: ClassVar[tuple[str, ...]] = ()
    sees_all_rows: ClassVar[bool] = False
    """Whether its members learn from all of a task's rows, so that it has no `held_out` ones to give."""
    team: ClassVar[dict[str, int] | None] = None
    """If it evolves whole teams: the options with which `evolved_team` takes the place of all other algorithms."""

    code: ClassVar[tuple[str, ...]] = ()
    """What it finds by name, and so has to name for its digest."""

    deadline = math.inf
    """On the monotonic clock. Once it has passed, a search does no more than it must to have some members."""

    def __init__(self, task: Task, settings: Settings, seed: int, start: Members | None = None) -> None:
        self.task, self.seed = task, seed

    @classmethod
    def share_to_spare(cls, settings: Settings) -> float:
        """The fraction of the training rows to keep from it, to stand in for validation rows where there are none."""
        return 0.0

    def plan(self, last: int) -> bool:
        """Take the number of the last generation, and say whether the run's course depends on it."""
        return False

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    @abstractmethod
    def ask(self, generation: int) -> Members:
        """The members of `generation`, which counts from 1."""

    @abstractmethod
    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """Take their fitness, and give the search's own columns of the history."""

    def advance(self, generation: int, fitness: Callable[[Judge, int], np.ndarray]) -> Evaluated:
        members = self.ask(generation)
        judge = self.task.judge(members, generation)
        values = fitness(judge, generation)
        return Evaluated(members, values, self.tell(values) | judge.record())

    @abstractmethod
    def state(self) -> Content:
        """All that the next generation depends on, as JSON-like values and arrays."""

    @abstractmethod
    def restore(self, state: Content) -> None: ...

    def finish(self, evolved: Evolved) -> Evolved:
        return evolved

    @classmethod
    def generations(cls, settings: Settings) -> int:
        """With `effort` applied."""
        return max(1, round(settings.generations * settings.effort))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        """Rough estimates: of a generation's work beyond its judging, and of refitting an ensemble."""
        return 0.0, 0.0

    @classmethod
    def step_seconds(cls, settings: Settings, size: Size) -> float:
        """What a member's growth adds to each step of an episode, on average over a run."""
        return 0.0

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        """About how many members it ends with."""
        return settings.population

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        """An estimate for one population."""
        return 4 * settings.population * size.features * size.outputs
