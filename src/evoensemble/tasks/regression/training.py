"""Fitness for a number: exp(−mean squared or absolute error), on the standardised target."""

from typing import Self

from evoensemble.metrics.losses import LOSSES, SQUARED_ERROR, Loss
from evoensemble.metrics.votes import Vote
from evoensemble.tasks.classification.settings import ClassSettings
from evoensemble.tasks.regression.settings import RegressionSettings
from evoensemble.tasks.tables.training import TableTask

SPARED_SHARE, MOST_SPARED = 0.2, 2000


class RegressionTask(TableTask):
    vote: Vote = "average"
    _classes = ClassSettings()

    @property
    def loss(self) -> Loss:
        name = self.settings.of(RegressionSettings).loss
        return SQUARED_ERROR if name == "auto" else LOSSES[name]

    def with_nothing_held_out(self) -> Self:
        """Intervals need rows that no member has learnt from."""
        return self.sparing(SPARED_SHARE if SPARED_SHARE * len(self.rows) < MOST_SPARED else MOST_SPARED)
