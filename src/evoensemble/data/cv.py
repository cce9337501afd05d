"""Holding rows out, by whichever rule the data need: stratified, by group, or the latest in time."""

import math
import warnings
from typing import Protocol

import numpy as np

from evoensemble.utils.errors import UserError


class Labelled(Protocol):
    @property
    def labels(self) -> np.ndarray: ...
    @property
    def groups(self) -> np.ndarray | None: ...
    @property
    def times(self) -> np.ndarray | None: ...


def strata(rows: Labelled) -> np.ndarray:
    """Each row's class. Numbers are all of one."""
    return np.zeros(len(rows.labels), int) if rows.labels.dtype.kind == "f" else rows.labels


def hold_out(rows: Labelled, amount: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Sorted positions of the rows that stay, and of the `amount` (a fraction, or a count) that are held out."""
    total, state = len(rows.labels), int(rng.integers(2**32))
    count = math.ceil(round(amount * total, 6)) if amount < 1 else int(amount)
    if not count:
        held = np.zeros(0, int)
    elif count >= total:
        raise UserError(f"Too few rows: cannot hold out {count} of {total}. Bring more, or hold out fewer in `split`.")
    elif rows.times is not None:
        held = np.flatnonzero(rows.times >= np.sort(rows.times)[-count])  # rows of one moment stay together
        if len(held) == total:
            held = np.flatnonzero(rows.times > rows.times.min())
    elif rows.groups is not None:
        from sklearn.model_selection import GroupShuffleSplit  # not at the top: planning a run imports this module

        groups = len(np.unique(rows.groups))
        splitter = GroupShuffleSplit(
            1, test_size=min(math.ceil(count / total * groups), groups - 1), random_state=state
        )
        held = next(splitter.split(rows.labels, groups=rows.groups))[1] if groups > 1 else np.zeros(0, int)
    else:
        held = _stratified(strata(rows), count, state)
    if count and not len(held):
        raise UserError("The rows are all of one group or one time, so none can be held out. Check `group` and `time`.")
    return np.setdiff1d(np.arange(total), held), np.sort(held)


def cut_into_folds(rows: Labelled, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Sorted positions of up to `count` folds, which share out each class evenly, or else keep each group whole."""
    if rows.groups is None:
        order = rng.permutation(len(rows.labels))
        places = np.argsort(order[np.argsort(strata(rows)[order], kind="stable")])
    else:
        names, groups = np.unique(rows.groups, return_inverse=True)
        places = rng.permutation(len(names))[groups]
    if len(places) < 2:
        raise UserError("Too few rows are left to train on and to hold out. Bring more rows.")
    if not places.any():
        raise UserError("The rows are all of one group, so none can be held out. Check `group`, or bring more rows.")
    return [np.flatnonzero(places % count == fold) for fold in np.unique(places % count)]


def _stratified(labels: np.ndarray, count: int, state: int) -> np.ndarray:
    """A class of one row stays behind, to be learnt from."""
    from sklearn.model_selection import StratifiedShuffleSplit

    common = np.flatnonzero(np.bincount(labels)[labels] > 1)
    classes = len(np.unique(labels[common]))
    if not classes <= count <= len(common) - classes:
        candidates = common if count < len(common) else np.arange(len(labels))
        return np.random.default_rng(state).choice(candidates, count, replace=False)
    with warnings.catch_warnings(action="ignore"):  # its guess that many classes mean a regression
        return common[
            next(StratifiedShuffleSplit(1, test_size=count, random_state=state).split(common, labels[common]))[1]
        ]
