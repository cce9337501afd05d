"""Fitness from labelled training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evoensemble.data.class_weights import with_class_weights
from evoensemble.data.regimes import settled_holdout
from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import answers, decisions
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.batch import Teams, row_weights
from evoensemble.metrics.losses import Loss, loss_for
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import Search
from evoensemble.storage.records import Description
from evoensemble.tasks.classification.settings import ClassSettings
from evoensemble.tasks.tables.settings import RowSettings
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings

OUTPUTS_AT_ONCE = 1 << 25
"""Above this many outputs, rows are worked through in blocks and no outputs are kept."""
BEHAVIOUR_ROWS = 512


@dataclass(frozen=True)
class TableTask:
    rows: Rows
    settings: Settings
    seed: int
    threads: int = 1
    spared: np.ndarray | None = None
    """Positions of the training rows that were taken out of `rows`, to stand in for validation rows."""

    @classmethod
    def for_search(
        cls,
        search: type[Search],
        *,
        description: Description,
        train: Rows,
        settings: Settings,
        has_validation: bool,
        seed: int,
        threads: int,
    ) -> Self:
        """On the rows that this search may learn from."""
        task = cls(with_class_weights(train, settings.of(ClassSettings).class_weight), settings, seed, threads)
        if has_validation:
            return task
        if share := search.share_to_spare(settings):
            return task.sparing(share)
        return task.with_nothing_held_out() if search.sees_all_rows else task

    def sparing(self, amount: float) -> Self:
        learning, spared = settled_holdout(self.rows, amount, stream(self.seed, "spared rows"))
        return replace(self.on(learning), spared=spared)

    def with_nothing_held_out(self) -> Self:
        return self

    @property
    def inputs(self) -> int:
        return self.rows.features.shape[1]

    @property
    def outputs(self) -> int:
        return self.rows.target.outputs

    @property
    def loss(self) -> Loss:
        return loss_for(self.outputs)

    @cached_property
    def _classes(self) -> ClassSettings:
        return self.settings.of(ClassSettings)

    @property
    def vote(self) -> Vote:
        return self._classes.vote

    @property
    def is_balanced(self) -> bool:
        return self._classes.class_weight == "balanced"

    @cached_property
    def weights(self) -> np.ndarray:
        return row_weights(self.rows.labels, self.is_balanced, self.rows.relative_weights)

    def on(self, positions: np.ndarray) -> Self:
        return replace(self, rows=self.rows.take(positions))

    @cached_property
    def _running_weights(self) -> np.ndarray:
        return self.weights.cumsum()[:-1]

    def draw_rows(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Positions of rows, drawn with replacement in proportion to their weight."""
        return self._running_weights.searchsorted(rng.random(shape))

    @cached_property
    def rows_per_generation(self) -> int:
        return self.settings.of(RowSettings).rows_per_generation or len(self.rows)

    def judge(self, members: Members, generation: int) -> "TableJudge":
        rows, weights, count = self.rows, self.weights, self.rows_per_generation
        if count < len(rows):
            sample = np.sort(stream(self.seed, "rows", generation).choice(len(rows), count, replace=False))
            rows, weights = rows.take(sample), weights[sample] / weights[sample].sum()
        return TableJudge(members, rows, weights, self._classes, self.loss, self.threads)


@dataclass
class TableJudge:
    members: Members
    rows: Rows
    weights: np.ndarray
    settings: ClassSettings
    loss: Loss
    threads: int

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def outputs(self) -> np.ndarray:
        return outputs_on(self.members, self.rows, self.threads)

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Ranges of rows, each with the members' outputs on it."""
        step = max(1, OUTPUTS_AT_ONCE // (len(self) * self.rows.target.outputs))
        if step >= len(self.rows):
            yield slice(None), self.outputs
            return
        for start in range(0, len(self.rows), step):
            block = slice(start, start + step)
            yield block, outputs_on(self.members, self.rows.take(block), self.threads)

    def own(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Other row `weights` than the task's may be given."""
        metric = self.settings.own_metric
        values = self._values(np.arange(len(self))[:, None], metric, self.weights if weights is None else weights)
        return np.exp(values) if metric == "loss" else values

    def teams(self, teams: np.ndarray) -> np.ndarray:
        return self._values(teams, self.settings.ensemble_metric, self.weights)

    def fitness(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.settings.ensemble_metric == "loss" else values

    def _values(self, members: np.ndarray, metric: str, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(len(members))
        for block, outputs in self.blocks():
            teams = Teams(outputs, members, self.members.vote, members.shape[1], threads=self.threads)
            rows = self.rows.labels[block], weights[block]
            total += -teams.losses(*rows, self.loss) if metric == "loss" else teams.accuracies(*rows)
        return total.round(12)

    def behaviour(self) -> np.ndarray:
        step = -(-len(self.rows) // BEHAVIOUR_ROWS)
        rows = self.rows.take(slice(None, None, step))
        return decisions(outputs_on(self.members, rows), self.members.vote, rows.labels)

    def mistakes(self, team: np.ndarray) -> np.ndarray:
        given = answers(self.outputs[team].sum(axis=0), self.members.vote, len(team))
        errors = np.abs(given - self.rows.labels)
        return errors > (0 if self.loss.is_classification else errors.mean())

    def record(self) -> dict[str, float]:
        return {}
