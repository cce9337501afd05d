"""A model's answers beside the true ones: their scores, and how sure those are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evoensemble.data.targets import Target
from evoensemble.metrics.base import direction, metric_named
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.scoring import Scorer
from evoensemble.utils.catalogue import METRICS
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

TAILS, Z = (0.025, 0.975), 1.959964
"""Of a 95% interval."""
FEWEST_DRAWS, MOST_DRAWS, OUTPUTS_DRAWN = 100, 500, 4_000_000


@dataclass(frozen=True)
class Answers:
    target: Target
    labels: np.ndarray
    """(rows,) as `target` encodes them."""
    outputs: np.ndarray
    """(rows, outputs) probabilities, or the standardised number."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    decided: np.ndarray | None = None
    """(rows,) the predicted classes, where a threshold may make them other than the most probable."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: np.ndarray) -> Self:
        arrays: dict = {
            name: part[positions]
            for name in self.__dataclass_fields__
            if isinstance(part := getattr(self, name), np.ndarray)
        }
        return replace(self, **arrays)

    @cached_property
    def counts(self) -> np.ndarray:
        """(rows,) weights with a mean of 1."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @cached_property
    def units(self) -> np.ndarray:
        """(rows,) from 0. Rows of one unit are not independent."""
        return np.arange(len(self)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def classes(self) -> np.ndarray:
        """(rows,) as predicted."""
        return self.outputs.argmax(axis=1) if self.decided is None else self.decided

    @cached_property
    def metrics(self) -> list[str]:
        """The task's, but for those that these rows cannot give, as ROC AUC of one class."""
        task = "classification" if self.target.outputs > 1 else "regression"
        return [name for name in METRICS if metric_named(name).task == task and self._can_give(name)]

    def _can_give(self, metric: str) -> bool:
        try:
            return math.isfinite(self.values(metric, [self.counts])[0])
        except UserError:
            return False

    def values(self, metric: str, counts: Sequence[np.ndarray] | Iterator[np.ndarray]) -> np.ndarray:
        """The metric in its own direction and units, under each of these weightings of the rows."""
        by_classes = self.target.outputs > 1 and judges_decisions(metric)
        team = Teams.of_probabilities(np.eye(self.target.outputs)[self.classes] if by_classes else self.outputs)
        scores = [Scorer(self.labels, metric, weights).scores(team)[0] for weights in counts]
        return direction(metric, self.target.spread) * np.array(scores)

    def value(self, metric: str) -> float:
        return float(self.values(metric, [self.counts])[0])

    def resampled(self, metric: str) -> np.ndarray:
        """Its values under the Bayesian bootstrap (Rubin, 1981), which never loses a rare class.

        The draws are the same for any answers on these rows, so that differences are paired.
        """
        rng, units = stream(0, "bootstrap"), self.units.max() + 1
        draws = min(max(OUTPUTS_DRAWN // self.outputs.size, FEWEST_DRAWS), MOST_DRAWS)
        return self.values(metric, (self.counts * rng.exponential(size=units)[self.units] for _ in range(draws)))

    def share(self, hits: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
        """The weighted share of `hits`, and Wilson's interval for as many independent rows as the weights are worth."""
        if not (total := weights.sum()):
            return math.nan, math.nan, math.nan
        found, count = weights @ hits / total, total**2 / (np.bincount(self.units, weights) ** 2).sum()
        centre, reach = (
            found + Z**2 / (2 * count),
            Z * math.sqrt(max(0, found * (1 - found)) / count + (Z / count) ** 2 / 4),
        )
        return found, max(0, (centre - reach) / (1 + Z**2 / count)), min(1, (centre + reach) / (1 + Z**2 / count))


def judges_decisions(metric: str) -> bool:
    """Whether only the predicted classes count in it, as against their probabilities."""
    scorer = Scorer(np.array([0, 0, 1, 1]), metric)
    second = np.array([[0.1, 0.6, 0.4, 0.9], [0.4, 0.9, 0.1, 0.6]])
    scores = scorer.scores(Teams.of_votes(np.stack([1 - second, second], axis=1).astype(np.float32), "share", 1.0))
    return bool(scores[0] == scores[1])
