"""Setting a study's test rows aside, for one seed."""

from typing import Literal

import numpy as np

from evoensemble.data.cv import Fold
from evoensemble.data.dataset import Dataset
from evoensemble.data.sources import Split
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

SetAside = Literal["search", "confirm"] | None
"""A sweep sets its test rows aside once. Its `search` never meets them, and only `confirm` is tested on them."""
SWEEP_SEED = 0


def split_off_test(dataset: Dataset, split: Split, seed: int, set_aside: SetAside = None) -> tuple[Dataset, Dataset]:
    """Cut a data set in two.

    Parameters
    ----------
    dataset : Dataset
    split : Split
    seed : int
    set_aside : {"search", "confirm"}, optional
        The phase of a sweep. In its search, the rows to test on are drawn from those that were not set aside.

    Returns
    -------
    train : Dataset
        The rows that a fit may use, its validation rows among them.
    test : Dataset
    """
    grouped = dataset.with_copies_grouped()
    train, test = _test_fold(grouped, split, SWEEP_SEED if set_aside else seed)
    if set_aside == "search":
        test_share = len(test) / len(dataset)
        inner = grouped.splitter.subset(train).holdout(test_share, stream(seed, "ranking"))
        test = train[inner.test]
        train = train[inner.train]
    # The fit finds the copies among its own rows, so that it owes nothing to the test rows.
    return dataset.take(train), grouped.take(test)


def _test_fold(dataset: Dataset, split: Split, seed: int) -> Fold:
    if dataset.in_test_file is not None:
        if not dataset.in_test_file.any():
            raise UserError(f"{split.test_file} has no labelled rows. A test file needs the target's values.")
        return Fold(train=np.flatnonzero(~dataset.in_test_file), test=np.flatnonzero(dataset.in_test_file))
    if not split.folds:
        return dataset.splitter.holdout(split.test, stream(seed, "test"))
    repeat, fold_number = divmod(seed, split.folds)
    folds = dataset.splitter.folds(split.folds, stream(repeat, "folds"))
    if len(folds) < split.folds:
        raise UserError(f"folds: there are too few rows, groups or times for {split.folds} folds. Lower it.")
    return folds[fold_number]
