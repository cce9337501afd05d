"""What a search asks of a task: an evaluator, which scores each generation on training rows or training episodes.

The implementations are in `tasks/`, which a search may not import.
"""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.members.base import Members
from evoensemble.metrics.losses import Loss
from evoensemble.metrics.votes import Vote


class Evaluation(Protocol):
    """One generation's members on the same rows or episodes. Higher values are better."""

    def __len__(self) -> int: ...

    def own(self) -> np.ndarray:
        """(members,) each member's fitness alone."""

    def teams(self, teams: np.ndarray) -> np.ndarray:
        """(ensembles,) the accuracy, minus the loss, or the reward of `teams` (ensembles, size) of positions."""

    def fitness(self, values: np.ndarray) -> np.ndarray:
        """Averages of what `teams` gave, on the scale of `own`: their exponential for a loss, or else unchanged."""

    def behaviour(self) -> np.ndarray:
        """(members, cases) integer decisions on common cases, whose disagreement measures diversity."""

    def descriptors(self) -> np.ndarray:
        """(members, dimensions) finite numbers that describe each member's behaviour, alike in every generation."""

    def record(self) -> dict[str, float]:
        """The task's own columns of the history, from what has been evaluated already."""


class Evaluator(Protocol):
    """Holds the training rows, or makes training episodes. It never holds validation or test data."""

    @property
    def inputs(self) -> int: ...

    @property
    def outputs(self) -> int: ...

    @property
    def threads(self) -> int: ...

    @property
    def vote(self) -> Vote:
        """How an ensemble's outputs are put together."""

    def evaluate(self, members: Members, generation: int) -> Evaluation:
        """The result depends only on the arguments and the task, so that a resumed run equals an unbroken one."""


class RowEvaluation(Evaluation, Protocol):
    """An evaluation on the labelled rows of a table."""

    rows: Rows
    weights: np.ndarray
    """(rows,), which sum to 1."""

    @property
    def outputs(self) -> np.ndarray:
        """(members, outputs, rows)"""

    def own(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(members,) each member's fitness alone, with other row `weights` (rows,) if any are given."""

    def mistakes(self, team: np.ndarray) -> np.ndarray:
        """(rows,) whether the ensemble of those positions gets each row wrong."""


class RowEvaluator(Evaluator, Protocol):
    """The evaluator of a table."""

    @property
    def rows(self) -> Rows: ...

    @property
    def loss(self) -> Loss: ...

    @property
    def is_balanced(self) -> bool:
        """Whether each class has the same total weight."""

    @property
    def weights(self) -> np.ndarray:
        """(rows,), which sum to 1."""

    @property
    def rows_per_generation(self) -> int: ...

    def draw_rows(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Positions of rows, drawn with replacement in proportion to their weight."""

    def on(self, positions: np.ndarray) -> Self:
        """The same evaluator on some of its rows."""


@dataclass
class Budget:
    """The environment steps that a run may take, and has taken."""

    limit: float = math.inf
    used: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.used


class EpisodeEvaluation(Evaluation, Protocol):
    """An evaluation on the episodes of a control task."""

    def moments(self) -> np.ndarray:
        """(inputs + 1, inputs + 1) the sum of v vᵀ over the steps so far, where v is a 1 and the networks' inputs."""

    def by_context(self) -> np.ndarray:
        """(members, contexts) what `own` is the mean of, if the evaluation was given `contexts`."""

    def lengths(self) -> np.ndarray:
        """(episodes,) of those played so far."""


class EpisodeEvaluator(Evaluator, Protocol):
    """The evaluator of a control task."""

    @property
    def budget(self) -> Budget: ...

    @property
    def is_continuous(self) -> bool:
        """Whether actions are numbers, and not choices."""

    @property
    def contexts(self) -> int:
        """How many variants of the environment there are to train in."""

    def evaluate(
        self,
        members: Members,
        generation: int,
        steps: int | None = None,
        times: int = 1,
        contexts: list[int] | None = None,
    ) -> EpisodeEvaluation:
        """Episodes end after `steps`, there are `times` as many as usual, and they take the `contexts` in turn."""
