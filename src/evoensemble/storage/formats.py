"""The formats that more than one package reads or writes."""

from evoensemble.storage.container import Format

# Version 2 of these four, and of the checkpoint, adds cross-validated members. Version 1 is read as it is.
# Version 3 of the model and the pool remembers how the training table was read.
# Version 3 of all five, and 2 of the results, add numeric targets.
MODEL = Format("model", 3)
POOL = Format("pool", 3)
HISTORY = Format("history", 3)
OUTCOME = Format("outcome", 3)
RESULTS_VERSION = 2
"""Of `study.json`, and of the CSV files beside it."""
