"""Prediction sets by class-conditional conformal prediction (Vovk, 2012; Sadinle et al., 2019).

Each class has a threshold, and is in a row's set if its probability reaches that. The threshold is a low quantile of
the probabilities that held-out rows of that very class were given, so a rare class is covered as often as a common one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.intervals.conformal import RANK_DECIMALS, Choose, check_coverage, held_out_predictions
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.storage.records import Content
from evoensemble.utils.errors import UserError

FOLDS = 2
"""Selecting on each half of the rows costs about as much as selecting once on all of them."""
PERCENTAGES = (*range(5, 80, 5), *range(80, 98), 97.5, 98, 99, 99.5, 99.8, 99.9, 99.99)
"""The coverages that thresholds are stored for. A score for each row would outweigh a small model."""
TIE_TOLERANCE = 1e-6
"""A probability that equals a threshold must reach it, whatever order its votes were added in."""


@dataclass(frozen=True)
class SetCalibration:
    """What turns probabilities into prediction sets.

    Attributes
    ----------
    rows : int
        The number of calibration rows. With 0, the fit held out none, and there are no sets.
    coverages : ndarray of shape (coverages,)
        In rising order.
    thresholds : ndarray of shape (coverages, classes)
        They are 0 where a class has too few rows for the coverage, so that it is in every set.
    """

    rows: int
    coverages: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def without_rows(cls) -> Self:
        """For members that were trained on all rows, on which their probabilities are optimistic."""
        return cls(rows=0, coverages=np.zeros(0), thresholds=np.zeros((0, 0), np.float32))

    @classmethod
    def fit(cls, selection: TableSelection, combiner: Combiner, choose: Choose) -> Self:
        """Calibrate on rows that no member was trained on.

        Parameters
        ----------
        selection : TableSelection
            The members' outputs on those rows.
        combiner : Combiner
            What `choose` gave for all of `selection`.
        choose : callable
            Selects an ensemble on some of the rows.
        """
        coverages = np.divide(PERCENTAGES, 100)
        own = combiner.at(selection.features).probabilities(selection.outputs, selection.vote)
        cross_fitted = held_out_predictions(selection, combiner, choose, selection.partition(FOLDS))
        # Cross-fitting is there to take optimism away, so it may only lower a threshold. Other ensembles can have
        # another scale of probabilities, as hard votes of more members do.
        thresholds = np.minimum(
            _thresholds(own, selection.labels, coverages), _thresholds(cross_fitted, selection.labels, coverages)
        )
        return cls(rows=len(selection.labels), coverages=coverages, thresholds=thresholds)

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """(rows, classes) booleans, from `probabilities` of that shape. The next stored coverage up is used."""
        check_coverage(coverage)
        if not self.rows:
            raise UserError(
                "Prediction sets need rows that the members were not trained on, and this model's recipe held out "
                "none. Fit again with `validation`, such as 0.2."
            )
        position = self.coverages.round(RANK_DECIMALS).searchsorted(round(coverage, RANK_DECIMALS))
        if position == len(self.coverages):
            return np.ones(probabilities.shape, bool)
        return probabilities >= self.thresholds[position] * (1 - TIE_TOLERANCE)

    def content(self) -> Content:
        """What a model file holds of it."""
        return dict(vars(self))

    @classmethod
    def from_content(cls, content: Content) -> Self:
        """The calibration that gave this `content`."""
        return cls(**content)


def _thresholds(probabilities: np.ndarray, labels: np.ndarray, coverages: np.ndarray) -> np.ndarray:
    """(coverages, classes) from held-out `probabilities` (rows, classes) and their true `labels` (rows,).

    A class's n scores cut the range from 0 to 1 into n + 1 stretches, and a new score is equally likely to fall in
    each. The lowest ones are given up, as many as the coverage allows.
    """
    thresholds = np.empty((len(coverages), probabilities.shape[1]), np.float32)
    for label, column in enumerate(probabilities.T):
        stretch_starts = np.append(0, np.sort(column[labels == label]))
        given_up = np.floor(np.round(len(stretch_starts) * (1 - coverages), RANK_DECIMALS)).astype(int)
        thresholds[:, label] = stretch_starts[given_up]
    return thresholds
