"""The formats that more than one package reads or writes."""

from evoensemble.storage.container import Format

# Version 2 of these four, and of the checkpoint, adds cross-validated members. Version 1 is read as it is.
# Version 3 of the model and the pool remembers how the training table was read.
MODEL = Format("model", 3)
POOL = Format("pool", 3)
HISTORY = Format("history", 2)
OUTCOME = Format("outcome", 2)
RESULTS_VERSION = 1
"""Of `study.json`, and of the CSV files beside it."""
