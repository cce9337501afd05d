"""What the figures show of a pool that predicts a number."""

from functools import partial

from evoensemble.ensemble.diversity import error_correlation
from evoensemble.tasks.tables import survey as tables

survey = partial(tables.survey, measure=lambda view: error_correlation(view.outputs[:, 0] - view.labels))
