"""The formats that more than one package reads or writes."""

from evoensemble.support.storage import Format

MODEL = Format("model", 1)
POOL = Format("pool", 1)
HISTORY = Format("history", 1)
OUTCOME = Format("outcome", 1)
RESULTS_VERSION = 1
"""Of `study.json`, and of the CSV files beside it."""
