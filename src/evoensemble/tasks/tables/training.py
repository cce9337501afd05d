"""Fitness from labelled training rows: what a search evolves against on a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evoensemble.data.class_weights import with_class_weights
from evoensemble.data.regimes import settled_holdout
from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget
from evoensemble.ensemble.combiners.vote import answers, decisions
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.batch import Ensembles, row_weights
from evoensemble.metrics.losses import LOG_LOSS, LOSSES, SQUARED_ERROR, Loss
from evoensemble.metrics.votes import Vote, probabilities
from evoensemble.search.base import BaseSearch
from evoensemble.storage.records import Description
from evoensemble.tasks.tables.settings import ClassSettings, FitnessMetric, RegressionSettings, RowSettings
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings

OUTPUTS_AT_ONCE = 1 << 25
"""Above this many outputs, rows are worked through in blocks and no outputs are kept."""
DECISION_ROWS = 512
"""At most this many rows tell how much two members disagree."""
BEHAVIOUR_ROWS = 100
"""At most this many describe a member's behaviour. Each adds a dimension for each class."""
FITNESS_DECIMALS = 12
"""Sums are rounded to this, so that equal fitnesses tie in whatever order their rows were added."""
CALIBRATION_SHARE = 0.2
MOST_CALIBRATION_ROWS = 2000
"""With `CALIBRATION_SHARE`, how many training rows are held out to calibrate prediction intervals."""


@dataclass(frozen=True)
class TableEvaluator:
    """The training rows of one evolution. It is a `search.evaluator.RowEvaluator`."""

    rows: Rows
    settings: Settings
    seed: int
    threads: int = 1
    spared: np.ndarray | None = None
    """Positions of the training rows that were taken out of `rows`, to stand in for validation rows."""

    @classmethod
    def for_search(
        cls,
        search: type[BaseSearch],
        *,
        description: Description,
        train: Rows,
        settings: Settings,
        has_validation: bool,
        seed: int,
        threads: int,
    ) -> Self:
        """An evaluator on the rows that this search may train on. Without validation rows, some may be held out."""
        rows = with_class_weights(train, settings.of(ClassSettings).class_weight)
        task = cls(rows=rows, settings=settings, seed=seed, threads=threads)
        if has_validation:
            return task
        if share := search.share_to_spare(settings):
            return task.sparing(share)
        if search.sees_all_rows and not task.loss.is_classification:
            # Prediction intervals are calibrated on rows that no member was trained on.
            is_small = CALIBRATION_SHARE * len(rows) < MOST_CALIBRATION_ROWS
            return task.sparing(CALIBRATION_SHARE if is_small else MOST_CALIBRATION_ROWS)
        return task

    def sparing(self, amount: float) -> Self:
        """The same task with a fraction of its rows, or a count of them, held out."""
        kept, spared = settled_holdout(self.rows, amount, stream(self.seed, "spared rows"))
        return replace(self.on(kept), spared=spared)

    def on(self, positions: np.ndarray) -> Self:
        """The same task on some of its rows."""
        return replace(self, rows=self.rows.take(positions))

    @property
    def inputs(self) -> int:
        return self.rows.features.shape[1]

    @property
    def outputs(self) -> int:
        return self.rows.target.outputs

    @cached_property
    def loss(self) -> Loss:
        if isinstance(self.rows.target, ClassificationTarget):
            return LOG_LOSS
        name = self.settings.of(RegressionSettings).loss
        return SQUARED_ERROR if name == "auto" else LOSSES[name]

    @cached_property
    def _class_settings(self) -> ClassSettings:
        """For a numeric target, the defaults: fitness is exp(−loss), and no row weighs more for its class."""
        return self.settings.of(ClassSettings) if self.loss.is_classification else ClassSettings()

    @property
    def vote(self) -> Vote:
        return self._class_settings.vote if self.loss.is_classification else "average"

    @property
    def is_balanced(self) -> bool:
        return self._class_settings.class_weight == "balanced"

    @cached_property
    def weights(self) -> np.ndarray:
        """(rows,), which sum to 1."""
        return row_weights(self.rows.labels, self.is_balanced, self.rows.relative_weights)

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        return self.weights.cumsum()[:-1]  # without the last, no rounding can give a position past the end

    def draw_rows(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Positions of rows, drawn with replacement in proportion to their weight."""
        return self._cumulative_weights.searchsorted(rng.random(shape))

    @cached_property
    def rows_per_generation(self) -> int:
        return self.settings.of(RowSettings).rows_per_generation or len(self.rows)

    @cached_property
    def _behaviour_rows(self) -> Rows:
        """The same in every generation, so that behaviours can be compared with earlier ones."""
        count = min(BEHAVIOUR_ROWS, len(self.rows))
        sample = stream(self.seed, "behaviour rows").choice(len(self.rows), count, replace=False)
        return self.rows.take(np.sort(sample))

    def evaluate(self, members: Members, generation: int) -> "TableEvaluation":
        """The members on all rows, or on this generation's sample of them."""
        rows = self.rows
        weights = self.weights
        if self.rows_per_generation < len(rows):
            rng = stream(self.seed, "rows", generation)
            sample = np.sort(rng.choice(len(rows), self.rows_per_generation, replace=False))
            rows = rows.take(sample)
            weights = weights[sample] / weights[sample].sum()
        return TableEvaluation(
            members=members,
            rows=rows,
            weights=weights,
            behaviour_rows=self._behaviour_rows,
            settings=self._class_settings,
            loss=self.loss,
            threads=self.threads,
        )


@dataclass
class TableEvaluation:
    """The fitness of one generation's members, alone and in ensembles. It is a `search.evaluator.RowEvaluation`."""

    members: Members
    rows: Rows
    weights: np.ndarray
    """(rows,), which sum to 1."""
    behaviour_rows: Rows
    settings: ClassSettings
    loss: Loss
    threads: int

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def outputs(self) -> np.ndarray:
        """(members, outputs, rows)"""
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
        """(members,) each one's fitness alone, under the task's row weights or under other `weights` (rows,)."""
        metric = self.settings.own_metric
        each_alone = np.arange(len(self))[:, None]
        values = self._values(each_alone, metric, self.weights if weights is None else weights)
        return np.exp(values) if metric == "loss" else values

    def teams(self, teams: np.ndarray) -> np.ndarray:
        """(ensembles,) the accuracy, or minus the loss, of `teams` (ensembles, size) positions of members."""
        return self._values(teams, self.settings.ensemble_metric, self.weights)

    def fitness(self, values: np.ndarray) -> np.ndarray:
        """Averages of what `teams` gives, on the scale of `own`."""
        return np.exp(values) if self.settings.ensemble_metric == "loss" else values

    def _values(self, ensembles: np.ndarray, metric: FitnessMetric, weights: np.ndarray) -> np.ndarray:
        total = np.zeros(len(ensembles))
        for block, outputs in self.blocks():
            batch = Ensembles(outputs, ensembles, self.members.vote, weight=ensembles.shape[1], threads=self.threads)
            labels = self.rows.labels[block]
            if metric == "loss":
                total -= batch.losses(labels, weights[block], self.loss)
            else:
                total += batch.accuracies(labels, weights[block])
        return total.round(FITNESS_DECIMALS)

    def behaviour(self) -> np.ndarray:
        """(members, rows) integer decisions on evenly spaced rows, whose disagreement measures diversity."""
        step = math.ceil(len(self.rows) / DECISION_ROWS)
        rows = self.rows.take(slice(None, None, step))
        return decisions(outputs_on(self.members, rows), self.members.vote, rows.labels)

    def descriptors(self) -> np.ndarray:
        """(members, outputs × behaviour rows) class probabilities, or predictions within the range of the target.

        Both are bounded, since a member could otherwise grow ever more novel by growing its weights.
        """
        predictions = probabilities(outputs_on(self.members, self.behaviour_rows), self.members.vote)
        if not self.loss.is_classification:
            labels = self.behaviour_rows.labels
            predictions = predictions.clip(labels.min(), labels.max())
        return predictions.reshape(len(self), -1)

    def mistakes(self, team: np.ndarray) -> np.ndarray:
        """(rows,) where these members together predict a wrong class, or miss a number by more than they usually do."""
        predictions = answers(self.outputs[team].sum(axis=0), self.members.vote, len(team))
        if self.loss.is_classification:
            return predictions != self.rows.labels
        errors = np.abs(predictions - self.rows.labels)
        return errors > errors.mean()

    def record(self) -> dict[str, float]:
        """A table adds no columns to the history."""
        return {}
