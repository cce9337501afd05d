"""The formats that more than one package reads or writes."""

from evoensemble.storage.container import Format

# Version 2 of these four, and of the checkpoint, adds cross-validated members. Version 1 is read as it is.
MODEL = Format("model", 2)
POOL = Format("pool", 2)
HISTORY = Format("history", 2)
OUTCOME = Format("outcome", 2)
RESULTS_VERSION = 1
"""Of `study.json`, and of the CSV files beside it."""
