"""The one splitter. Every cut of rows, into test rows, validation rows or folds, is made here."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evoensemble.utils.errors import UserError

STRADDLING_TEST_SHARE = 1 / 3
"""Of the groups that have rows on both sides of a cut in time, the share that is tested on."""


class Fold(NamedTuple):
    """Sorted positions. They need not cover all rows: see `Splitter`."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Splitter:
    """Cuts rows so that nothing in the test rows is known from the training rows.

    Parameters
    ----------
    strata : ndarray of shape (rows,)
        Integer classes, which each part gets in the same proportions. A numeric target has a single stratum.
    groups : ndarray of shape (rows,), optional
        Rows of one group stay on one side. Copies of a row share a group.
    times : ndarray of shape (rows,), optional
        Ranks in time. Test rows are later than all training rows. With `groups` too, a group that spans the cut
        gives either its early rows to training or its late rows to the test, and its other rows are not used.
    """

    strata: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def for_labels(cls, labels: np.ndarray, groups: np.ndarray | None = None, times: np.ndarray | None = None) -> Self:
        """From encoded labels: integers for classes, and floats for a numeric target."""
        is_numeric = labels.dtype.kind == "f"
        return cls(np.zeros(len(labels), int) if is_numeric else labels, groups, times)

    def __len__(self) -> int:
        return len(self.strata)

    def subset(self, rows: np.ndarray) -> Self:
        """The splitter for the rows at these positions."""
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return type(self)(self.strata[rows], groups, times)

    def holdout(self, size: float, rng: np.random.Generator) -> Fold:
        """One cut, which holds out about `size` rows: a fraction of them, or a count."""
        count = math.ceil(round(size * len(self), 6)) if size < 1 else int(size)
        if not count:
            return Fold(np.arange(len(self)), np.zeros(0, int))
        if count >= len(self):
            raise UserError(
                f"Too few rows: cannot hold out {count} of {len(self)}. Add rows, or hold out fewer in `split`."
            )
        self._require_two_sides()
        if self.times is not None:
            # Rows of one moment stay together, and the first moment is always trained on.
            start = max(np.sort(self.times)[-count], np.unique(self.times)[1])
            return self._cut_in_time(self.times < start, self.times >= start, rng)
        units = len(self._unit_strata)
        held_count = min(math.ceil(count * units / len(self)), units - 1)
        held_units = _stratified_sample(self._unit_strata, held_count, _seed_from(rng))
        return _fold_of(np.isin(self.units, held_units))

    def folds(self, count: int, rng: np.random.Generator) -> list[Fold]:
        """Up to `count` folds for cross-validation. With times, each trains on the past alone."""
        from sklearn.model_selection import TimeSeriesSplit  # slow to import, and planning a run loads this module

        self._require_two_sides()
        if self.times is None:
            numbers = self.partition(count, rng)
            return [_fold_of(numbers == number) for number in np.unique(numbers)]
        moments = np.unique(self.times)
        if len(moments) == 2:
            return [self._cut_in_time(self.times == moments[0], self.times == moments[1], rng)]
        return [
            self._cut_in_time(np.isin(self.times, moments[earlier]), np.isin(self.times, moments[later]), rng)
            for earlier, later in TimeSeriesSplit(min(count, len(moments) - 1)).split(moments)
        ]

    def partition(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(rows,) numbers of up to `count` parts, for cross-fitting that needs a prediction for every row.

        Groups stay whole. With times, each part is one stretch of time, since neighbours in time are alike.
        """
        from sklearn.model_selection import StratifiedKFold

        strata = self._unit_strata
        count = min(count, len(strata))
        if count < 2:
            return np.zeros(len(self), int)
        if self.times is not None:
            _, first_rows = np.unique(self.units, return_index=True)
            unit_times = self.times[first_rows]
            ranks = np.sort(unit_times).searchsorted(unit_times)
            _, stretches = np.unique(ranks * count // len(ranks), return_inverse=True)  # numbered without gaps
            return stretches[self.units]
        numbers = np.empty(len(strata), int)
        if np.bincount(strata).max() < count:  # scikit-learn refuses classes that are all so small
            shuffled_by_class = np.lexsort((rng.random(len(strata)), strata))
            numbers[shuffled_by_class] = np.arange(len(strata)) % count
            return numbers[self.units]
        splitter = StratifiedKFold(count, shuffle=True, random_state=_seed_from(rng))
        with warnings.catch_warnings(action="ignore"):  # of rare classes, which the data set's notes already name
            for number, (_, test) in enumerate(splitter.split(strata, strata)):
                numbers[test] = number
        return numbers[self.units]

    @cached_property
    def units(self) -> np.ndarray:
        """(rows,) from 0: what is dealt out whole, which is a group or else a row."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def _unit_strata(self) -> np.ndarray:
        """(units,) each one's rarest class, which is the one that most needs spreading over the parts.

        Stratifying the units is linear in their number, where `StratifiedGroupKFold` loops over them in Python.
        """
        rarest_first = np.argsort(np.bincount(self.strata)[self.strata], kind="stable")
        _, firsts = np.unique(self.units[rarest_first], return_index=True)
        return self.strata[rarest_first[firsts]]

    def _require_two_sides(self) -> None:
        if len(self) < 2:
            raise UserError("Too few rows are left to train on and to hold out. Add rows.")
        if self.groups is not None and not np.ptp(self.groups):
            raise UserError("The rows are all of one group, so none can be held out. Check `group`, or add rows.")
        if self.times is not None and not np.ptp(self.times):
            raise UserError("The rows are all of one time, so none can be held out. Check `time`, or add rows.")

    def _cut_in_time(self, is_early: np.ndarray, is_late: np.ndarray, rng: np.random.Generator) -> Fold:
        if self.groups is not None:
            straddling = rng.permutation(np.intersect1d(self.groups[is_early], self.groups[is_late]))
            tested_count = math.ceil(STRADDLING_TEST_SHARE * len(straddling))
            if np.isin(self.groups[is_early], straddling[:tested_count]).all():
                tested_count = 0  # the only group that there is to train on
            is_early = is_early & ~np.isin(self.groups, straddling[:tested_count])
            is_late = is_late & ~np.isin(self.groups, straddling[tested_count:])
        if not is_late.any():
            raise UserError(
                "No group is left to test on among the latest rows. Add groups, or keep one of `group` and `time`."
            )
        return Fold(np.flatnonzero(is_early), np.flatnonzero(is_late))


def _seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def _fold_of(is_test: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def _stratified_sample(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Positions. A class that occurs once stays behind, to be learnt from."""
    from sklearn.model_selection import StratifiedShuffleSplit

    common = np.flatnonzero(np.bincount(strata)[strata] > 1)
    classes = len(np.unique(strata[common]))
    if not classes <= count <= len(common) - classes:
        candidates = common if count < len(common) else np.arange(len(strata))
        return np.random.default_rng(seed).choice(candidates, count, replace=False)
    splitter = StratifiedShuffleSplit(1, test_size=count, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # its guess that many classes mean a regression
        _, sample = next(splitter.split(common, strata[common]))
    return common[sample]
