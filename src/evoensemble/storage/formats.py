"""The current version of each format that several packages read or write. `migrations` tells of the earlier ones."""

from evoensemble.storage.container import Format

MODEL = Format("model", 5)
"""A finished ensemble: its members, its combiner and its `Description`."""
POOL = Format("pool", 5)
"""The members that a search left, from which ensembles are selected."""
HISTORY = Format("history", 5)
"""A search's statistics for each generation, and snapshots of its members."""
OUTCOME = Format("outcome", 5)
"""What one algorithm or baseline chose in one trial, and its scores."""
ROWS = Format("rows", 4)
"""The preprocessed rows of one part of a split."""
RESULTS_VERSION = 4
"""That of `study.json`, and of the CSV files beside it."""
