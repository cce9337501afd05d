"""Judging a fit by answers that flatter it as little as can be, at little cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.evaluation.baselines import about_baselines, baseline_outputs
from evoensemble.evaluation.measures import OURS
from evoensemble.evaluation.predictions import Answers
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import best_threshold
from evoensemble.metrics.base import metric_named
from evoensemble.models.thresholds import TUNED, decisions
from evoensemble.search.base import Progress
from evoensemble.utils.seeds import stream

FOLDS = 5
ENOUGH_ROWS = 1000


@dataclass(frozen=True)
class Unseen:
    """The answers of a recipe for rows that it did not learn from."""

    everyone: Rows
    rows: Rows
    answers: Answers
    how: str
    metric: str
    seed: int

    def best_threshold(self) -> float:
        return best_threshold(self.answers, self.metric)

    def scorecard(
        self,
        target: str,
        threshold: float | str | None,
        deadline: float = math.inf,
        progress: Progress = lambda done, total: None,
    ) -> Scorecard:
        answers = self._decided(self.answers, threshold)
        card = Scorecard(target, answers, [self.how, *self._notes(threshold)])
        parts = self._compared()
        order = np.argsort(self.everyone.numbers)
        places = [order[self.everyone.numbers[order].searchsorted(self.rows.numbers[part])] for part in parts]
        ours = answers.take(np.concatenate(parts))
        found = baseline_outputs(self.everyone, places, self.metric, self.seed, deadline, progress)
        models = {name: self._decided(replace(ours, outputs=outputs), threshold) for name, outputs in found}
        if not models:
            return card
        alike = " Each gets its threshold as evoensemble does." * (threshold is not None)
        return card.beside({OURS: ours} | models, self.metric, about_baselines(self.everyone, places) + alike)

    def _compared(self) -> list[np.ndarray]:
        """The parts of `rows` that baselines answer for. Each costs a fit, so there are no more than are needed."""
        if len(self.rows) < len(self.everyone):
            return [np.arange(len(self.rows))]
        folds = _folds(self.rows, self.seed)
        return folds[: 1 + np.cumsum([len(fold) for fold in folds]).searchsorted(ENOUGH_ROWS)]

    def _decided(self, answers: Answers, threshold: float | str | None) -> Answers:
        if threshold is None:
            return answers
        if threshold != TUNED:
            return replace(answers, decided=decisions(answers.outputs, float(threshold)))
        decided = np.empty(len(answers), np.int64)
        for fold in (
            _folds(self.rows, self.seed)
            if len(answers) == len(self.rows)
            else _folds(self.rows.take(np.concatenate(self._compared())), self.seed)
        ):
            others = answers.take(np.setdiff1d(np.arange(len(answers)), fold))
            decided[fold] = decisions(answers.outputs[fold], best_threshold(others, self.metric))
        return replace(answers, decided=decided)

    def _notes(self, threshold: float | str | None) -> Iterator[str]:
        metric = metric_named(self.metric)
        if threshold is not None:
            value, second = (
                self.best_threshold() if threshold == TUNED else threshold,
                self.rows.target.levels["class"][1],
            )
            yield f"The class {second} is predicted from a probability of {value:.4g} up."
        if threshold == TUNED:
            yield f"That is best for {metric.label}, but here each row got a threshold that was tuned without it."
        if metric.is_balanced:
            yield f"Under {metric.label}, probabilities lean towards the rarer classes by design."


def _folds(rows: Rows, seed: int) -> list[np.ndarray]:
    parts = rows.splitter.partition(FOLDS, stream(seed, "scorecard"))
    return [np.flatnonzero(parts == part) for part in np.unique(parts)]
