"""Running an ensembling algorithm: checking the `Choice` that it returns, and settling on one size.

All of this goes by the selection rows or episodes alone.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.stack import Stack
from evoensemble.ensemble.combiners.vote import BallotKind, Combiner
from evoensemble.ensemble.selection.base import Choice, Selection, spaced_sizes
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.base import Members, outputs_on
from evoensemble.metrics.base import SCORE_DECIMALS, Metric
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import lacking

FORMS_OF_CHOICE = ("weights", "order", "teams", "samples")
TINY_SCORE = 1e-3
"""Scores below this are rounded to more decimals than the usual `SCORE_DECIMALS`."""


@dataclass(frozen=True)
class SizeCurve:
    """The ensembles behind a curve of score against size. The scores of those that have one size are averaged.

    Attributes
    ----------
    weights : ndarray of shape (ensembles, members)
        Whole numbers. An ensemble's size is their sum.
    """

    weights: np.ndarray

    @cached_property
    def _size_of_each(self) -> np.ndarray:
        return self.weights.sum(axis=1)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(sizes,) in rising order."""
        return np.unique(self._size_of_each).astype(int)

    def of_size(self, size: int) -> np.ndarray:
        """(ensembles, members) the weights of those that have this size."""
        return self.weights[self._size_of_each == size]

    def average(self, scores: np.ndarray) -> np.ndarray:
        """(sizes,) the means of `scores` (ensembles,)."""
        _, size_index, counts = np.unique(self._size_of_each, return_inverse=True, return_counts=True)
        return _rounded(np.bincount(size_index, scores) / counts)


def _rounded(means: np.ndarray) -> np.ndarray:
    """Round, so that the order of a sum cannot break a tie. A user's metric may be tiny, and then keeps its digits."""
    largest = np.abs(means).max()
    if not 0 < largest < TINY_SCORE:
        return means.round(SCORE_DECIMALS)
    further_decimals = math.ceil(math.log10(TINY_SCORE / largest))
    return means.round(SCORE_DECIMALS + further_decimals)


@dataclass(frozen=True)
class SelectedEnsemble:
    """An algorithm's `Choice`, once it is checked and has one size. It still refers to the whole pool.

    Attributes
    ----------
    size : int
    combiner : Combiner or None
        It holds a weight for each member of the pool. None if the algorithm gave `samples`, and so no one ensemble.
    curve : SizeCurve or None
        All the ensembles that the algorithm offered, unless it gave just `weights`.
    selection_scores : ndarray of shape (sizes,), or None
        Along the `curve`.
    details : dict
        Those of the `Choice`.
    score : float or None
        The selection score, if the algorithm gave its own.
    """

    size: int
    combiner: Combiner | None
    curve: SizeCurve | None = None
    selection_scores: np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)
    score: float | None = None


def choose(selection: Selection, algorithm: Plugin, size: float | None = None) -> SelectedEnsemble:
    """Run an algorithm, and settle on one ensemble.

    Parameters
    ----------
    selection : Selection
    algorithm : Plugin
        A function from a `Selection` to a `Choice`, with its options.
    size : int or float, optional
        A count, or a fraction of the pool. By default, the size with the best selection score.
    """
    choice = algorithm(selection)
    _check_choice(choice, algorithm, members=len(selection))
    if choice.weights is not None:
        if size is not None:
            raise algorithm.fault("gives one ensemble and no order, so `size` cannot apply to it")
        combiner = _combiner_of(choice, selection)
        _check_combiner(combiner, algorithm, selection)
        size = int(np.count_nonzero(combiner.weights))
        return SelectedEnsemble(size, combiner, details=choice.details, score=choice.score)

    if isinstance(size, float):
        size = max(1, round(size * len(selection)))
    return _choose_size(choice, selection, wanted_size=size or choice.size)


def _combiner_of(choice: Choice, selection: Selection) -> Combiner:
    if choice.combiner:
        return choice.combiner
    weights = np.asarray(choice.weights, np.float64)
    if choice.stack is not None:
        return Stack(weights, selection.ballots, stack=choice.stack)
    return Combiner(weights, selection.ballots)


def _choose_size(choice: Choice, selection: Selection, wanted_size: int | None) -> SelectedEnsemble:
    """The size nearest to the wanted one, or else the best. Ties go to the lower loss, and then to the smaller size."""
    curve = _curve_of(choice, selection, wanted_size)
    scores = curve.average(selection.scores(curve.weights))
    if wanted_size is None:
        tied_sizes = curve.sizes[scores == scores.max()]
        size = min(tied_sizes, key=lambda tied: selection.losses(curve.of_size(tied)).mean())
    else:
        size = curve.sizes[np.abs(curve.sizes - wanted_size).argmin()]
    combiner = Combiner(curve.of_size(size)[0], selection.ballots) if choice.samples is None else None
    return SelectedEnsemble(int(size), combiner, curve=curve, selection_scores=scores, details=choice.details)


def _curve_of(choice: Choice, selection: Selection, wanted_size: int | None) -> SizeCurve:
    if choice.order is None:
        weights = choice.samples if choice.teams is None else choice.teams
        return SizeCurve(np.asarray(weights, np.float64))
    sizes = spaced_sizes(len(choice.order), math.sqrt(selection.budget))
    if wanted_size is not None:
        sizes = np.union1d(sizes, [min(wanted_size, len(choice.order))])
    prefixes = np.eye(len(selection))[choice.order].cumsum(axis=0)
    return SizeCurve(prefixes[sizes - 1])


def _check_choice(choice: object, algorithm: Plugin, members: int) -> None:
    """An algorithm may be a user's own, so a fault in its result is reported under its name."""
    if not isinstance(choice, Choice):
        raise algorithm.fault(f"returned {type(choice).__name__}, not a Choice such as Choice(weights=...)")
    given_forms = [form for form in FORMS_OF_CHOICE if getattr(choice, form) is not None]
    if len(given_forms) != 1:
        raise algorithm.fault("must give its Choice exactly one of weights, order, teams and samples")
    for extra in ("stack", "combiner"):
        if getattr(choice, extra) is not None and choice.weights is None:
            raise algorithm.fault(f"returned a {extra}, which goes only with `weights`")

    form = given_forms[0]
    values = np.asarray(getattr(choice, form))
    is_numeric = values.dtype.kind in "biuf"
    if not is_numeric or not np.isfinite(values).all():
        raise algorithm.fault(f"returned {form} with NaN, an infinity, or something that is not a number")
    if form == "order":
        _check_order(values, algorithm, members)
    else:
        _check_weights(values, form, algorithm, members)


def _check_order(order: np.ndarray, algorithm: Plugin, members: int) -> None:
    is_list_of_integers = order.ndim == 1 and order.size > 0 and np.issubdtype(order.dtype, np.integer)
    if not is_list_of_integers or not np.isin(order, range(members)).all():
        raise algorithm.fault(f"returned an order that is not a list of positions from 0 to {members - 1}")


def _check_weights(weights: np.ndarray, form: str, algorithm: Plugin, members: int) -> None:
    is_one_ensemble = form == "weights"
    dimensions = 1 if is_one_ensemble else 2
    if weights.ndim != dimensions or weights.shape[-1] != members or not weights.size:
        raise algorithm.fault(f"returned {form} of shape {weights.shape} for a pool of {members} members")
    if (weights < 0).any() or not weights.any(axis=-1).all():
        raise algorithm.fault(f"returned {form} that are negative, or all zero")
    if not is_one_ensemble and weights.dtype.kind == "f" and (weights % 1).any():
        raise algorithm.fault(f"returned {form} with weights that are not whole numbers")


def _check_combiner(combiner: Combiner, algorithm: Plugin, selection: Selection) -> None:
    if need := lacking(combiner, selection.offers):
        raise algorithm.fault(f"returned a {combiner.kind}, which needs {need}, and this task has none")
    if not combiner.is_built_in and selection.outputs is None:
        raise algorithm.fault(
            f"returned the combiner {combiner.kind!r}, but episodes are played by compiled code, which cannot "
            "call it. Return `weights` alone"
        )


@dataclass(frozen=True)
class Algorithm:
    """An entry of the setting `ensembling`. The workflow, the estimators and the command line all run one of these.

    Attributes
    ----------
    label : str
        Its name in paths and tables.
    path : str
        The import path of its function.
    options : dict
        That function's keyword arguments.
    size : int or float, optional
        A count, or a fraction of the pool. By default, the size with the best selection score.
    votes : {"auto", "hard", "probabilities"}, default="auto"
        What each member votes with.
    refit : bool, default=True
        Whether the chosen members are then trained on all rows, if they can be.
    calibrate : bool, default=False
        Whether a plain vote's probabilities are calibrated on the selection rows.
    """

    label: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    size: float | None = None
    votes: BallotKind = "auto"
    refit: bool = True
    calibrate: bool = False

    def view(self, members: Members, rows: Rows, metric: Metric | str, seed: int) -> TableSelection:
        """A pool on a table's selection `rows`, as this algorithm sees it."""
        return TableSelection(
            members=members,
            outputs=outputs_on(members, rows),
            labels=rows.labels,
            metric=metric,
            ballots=self.votes,
            seed=seed,
            row_weights=rows.weights,
            features=rows.features,
            splitter=rows.splitter,
        )

    def choose(self, selection: Selection) -> SelectedEnsemble:
        """Run the algorithm, settle on a size, and calibrate if that is asked for."""
        selection = selection.for_choosing()
        ensemble = choose(selection, Plugin(self.path, self.options), self.size)
        if self.calibrate and ensemble.combiner and ensemble.combiner.kind == "vote":
            return replace(ensemble, combiner=selection.calibrated(ensemble.combiner))
        return ensemble
