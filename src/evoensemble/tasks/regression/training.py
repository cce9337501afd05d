"""Fitness for a number: exp(−mean squared error), on the standardised target."""

from evoensemble.core.members import Vote
from evoensemble.tasks.classification.settings import ClassSettings
from evoensemble.tasks.tables.training import TableTask


class RegressionTask(TableTask):
    vote: Vote = "average"
    _classes = ClassSettings()
