"""Any metric, for any batch of teams, on fixed rows."""

from functools import cached_property

import numpy as np

from evoensemble.metrics.base import metric_named
from evoensemble.metrics.batch import Teams, row_weights


class Scorer:
    """Scores under one metric, with higher always better. `counts` says how much each row counts."""

    def __init__(self, labels: np.ndarray, metric: str, counts: np.ndarray | None = None) -> None:
        self.labels, self.metric, self.definition = labels, metric, metric_named(metric)
        self.counts = np.ones(len(labels)) if counts is None else counts.astype(np.float64)

    @cached_property
    def weights(self) -> np.ndarray:
        return row_weights(self.labels, self.definition.is_balanced, self.counts)

    def losses(self, teams: Teams) -> np.ndarray:
        return teams.losses(self.labels, self.weights, self.definition.loss)

    def scores(self, teams: Teams) -> np.ndarray:
        assert self.definition.measure
        values = self.definition.measure(teams, self)
        return self.definition.sign * values.round(12)  # equal scores must tie, in whatever order rows were added


def score_probabilities(
    chances: np.ndarray, labels: np.ndarray, metric: str, weights: np.ndarray | None = None
) -> float:
    """Of one model's `chances` (rows, classes), with higher better."""
    return float(Scorer(labels, metric, weights).scores(Teams.of_probabilities(chances))[0])
