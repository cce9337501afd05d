"""The formats that more than one package reads or writes."""

from evoensemble.storage.container import Format

# Version 2 of these four, and of the checkpoint, adds cross-validated members. Version 1 is read as it is.
# Version 3 of the model and the pool remembers how the training table was read.
# Version 3 of all five, and 2 of the results, add numeric targets.
# Version 4 of all five adds recurrent networks, gates and thresholds, and 3 of the results adds steps.
# Version 5 of all five stores how columns are encoded, the target's floor and the positive class.
MODEL = Format("model", 5)
POOL = Format("pool", 5)
HISTORY = Format("history", 5)
OUTCOME = Format("outcome", 5)
RESULTS_VERSION = 3
"""Of `study.json`, and of the CSV files beside it."""
