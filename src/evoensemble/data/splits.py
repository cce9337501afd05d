"""A study's test rows for one seed."""

from typing import Literal

import numpy as np

from evoensemble.data.cv import Fold
from evoensemble.data.dataset import Dataset
from evoensemble.data.sources import Split
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

SetAside = Literal["search", "confirm"] | None
"""A sweep sets its test rows aside once. Its `search` never meets them, and only `confirm` is tested on them."""


def split_off_test(dataset: Dataset, split: Split, seed: int, set_aside: SetAside = None) -> tuple[Dataset, Dataset]:
    """The rows that a fit may use, and the test rows."""
    grouped = dataset.with_copies_grouped()
    rest, test = _test_fold(grouped, split, 0 if set_aside else seed)
    if set_aside == "search":
        inner = grouped.splitter.subset(rest).holdout(len(test) / len(dataset), stream(seed, "ranking"))
        test = rest[inner.test]
        rest = rest[inner.train]
    # The fit finds the copies among its own rows, so that it owes nothing to the test rows.
    return dataset.take(rest), grouped.take(test)


def _test_fold(dataset: Dataset, split: Split, seed: int) -> Fold:
    if dataset.in_test_file is not None:
        if not dataset.in_test_file.any():
            raise UserError(f"{split.test_file} has no labelled rows. A test file needs the target's values.")
        return Fold(np.flatnonzero(~dataset.in_test_file), np.flatnonzero(dataset.in_test_file))
    if not split.folds:
        return dataset.splitter.holdout(split.test, stream(seed, "test"))
    repeat, number = divmod(seed, split.folds)
    folds = dataset.splitter.folds(split.folds, stream(repeat, "folds"))
    if len(folds) < split.folds:
        raise UserError(f"folds: there are too few rows, groups or times for {split.folds} folds. Lower it.")
    return folds[number]
