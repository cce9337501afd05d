"""Judging a fit by answers that flatter it as little as can be, at little cost."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.data.cv import Labelled, cut_into_folds, hold_out
from evoensemble.data.rows import Rows
from evoensemble.evaluation.baselines import about_baselines, baseline_outputs
from evoensemble.evaluation.measures import OURS
from evoensemble.evaluation.predictions import Answers
from evoensemble.evaluation.scorecard import Scorecard
from evoensemble.evaluation.thresholds import best_threshold
from evoensemble.metrics.base import metric_named
from evoensemble.models.thresholds import TUNED, decisions
from evoensemble.models.training import Trained
from evoensemble.search.base import Progress
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

FOLDS, HELD_OUT = 5, 0.2
ENOUGH_SHARE, ENOUGH_ROWS = 0.15, 1000
"""Either makes rows enough to score on."""
OUT_OF_FOLD = (
    "These figures are out of fold: each row was predicted by members that never learnt from it, in a team that was "
    "chosen without it. The search did use these rows to stop and rank members, which flatters the figures, "
    "most of all on a small table with little to learn."
)
SECOND_FIT = (
    "This recipe leaves too few rows unseen to score on. So these figures are of a second fit, on a fifth of the rows "
    "that it never met."
)


@dataclass(frozen=True)
class Unseen:
    """The answers of a recipe for rows that it did not learn from."""

    everyone: Rows
    rows: Rows
    answers: Answers
    how: str
    metric: str
    seed: int

    @classmethod
    def of(
        cls,
        trained: Trained,
        given: Rows,
        seed: int,
        train_again: Callable[[Rows], Trained],
        deadline: float = math.inf,
    ) -> Self:
        """`given` are the training and validation rows, as `trained` got them."""
        rows, metric = trained.unseen, trained.selection.metric
        if rows is not None and len(rows) >= min(ENOUGH_SHARE * len(given), ENOUGH_ROWS):
            outputs, how = _cross_fitted(trained, _folds(rows, seed)), OUT_OF_FOLD
        elif time.monotonic() > deadline:
            raise UserError("No time was left for the second fit that this recipe is scored by. Allow more minutes.")
        else:
            rest, held = hold_out(given, HELD_OUT, stream(seed, "test"))
            second, rows, how = train_again(given.take(rest)), trained.rows.take(held), SECOND_FIT
            outputs = second.combiner.at(rows.features).probabilities(
                rows.outputs_of(second.members), second.members.vote
            )
        answers = Answers(rows.target, rows.labels, outputs, rows.weights, rows.groups)
        return cls(trained.rows, rows, answers, how, metric, seed)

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
        for fold in _folds(answers, self.seed):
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


def _folds(rows: Labelled, seed: int) -> list[np.ndarray]:
    return cut_into_folds(rows, FOLDS, stream(seed, "scorecard"))


def _cross_fitted(trained: Trained, folds: list[np.ndarray]) -> np.ndarray:
    """The rows that chose a team flatter it, so each fold is answered by a team that was chosen without it."""
    selection = trained.selection
    outputs = np.empty(selection.outputs.shape[:0:-1])
    for fold in folds:
        combiner = trained.team.algorithm.choose(selection.on(np.setdiff1d(np.arange(len(outputs)), fold))).combiner
        assert combiner
        outputs[fold] = combiner.at(selection.features[fold]).probabilities(
            selection.outputs[..., fold], selection.vote
        )
    return outputs
