"""A fit's predictions for rows that it did not learn from.

A search stops, calibrates and ranks its members on the rows that it holds out, so its own predictions for those are
optimistic, by an amount that shrinks with their number. A large table is scored on them, at no cost. A small table,
where fits are cheap, is scored by nested cross-validation: whole new fits that never meet the scored rows.
"""

import math
import time
import warnings
from dataclasses import dataclass, replace

import numpy as np

from evoensemble.data.cv import Fold
from evoensemble.data.rows import Rows, Splits
from evoensemble.ensemble.pool import selection_rows
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.training import FitConfig, Trained, train
from evoensemble.members.base import outputs_on
from evoensemble.search.base import Progress
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings

FOLDS = 5
SMALL_TABLE_ROWS = 2000
"""Up to so many rows, a table is always scored by new fits."""
ENOUGH_HELD_OUT_ROWS = 1000
"""A larger table is scored by a new fit if the search held out fewer."""
ENOUGH_SHARE_TO_TUNE = 0.15
ENOUGH_SCORED_ROWS = 10_000
"""Folds beyond those that make so many are not scored, since each costs a fit of every baseline."""
LEAST_NESTED_EFFORT = 0.1
"""Sharing the effort further would leave whole families of members out."""
FROM_THE_SEARCH = (
    "These figures are out of fold: each row was predicted by members that never learnt from it, in an ensemble that "
    "was chosen without it."
)
SLIGHTLY_OPTIMISTIC = "The search did use these rows to stop and rank members, which is slightly optimistic."
NO_TIME = "No time was left for new fits. The search used these rows to stop and rank members, which is optimistic."


@dataclass(frozen=True)
class OutOfFold:
    """Predictions for the test rows of some folds, one fold after another."""

    rows: Rows
    """All rows of the fit, without class weights."""
    folds: list[Fold]
    """Positions in `rows`. A model that is compared with these predictions may learn from each fold's `train`."""
    outputs: np.ndarray
    """(tested rows, outputs)"""
    model_numbers: np.ndarray
    """(tested rows,) which of several ensembles predicted each row."""
    method: str
    """How they were made, in a sentence or two."""

    @property
    def tested(self) -> Rows:
        return self.rows.take(np.concatenate([fold.test for fold in self.folds]))


def predict_out_of_fold(
    trained: Trained, config: FitConfig, seed: int, deadline: float = math.inf, progress: Progress | None = None
) -> OutOfFold:
    """The predictions to score a fit by. No new fit starts after the `deadline`, on the monotonic clock."""
    rows = trained.splits.all_rows
    held_count = len(_held_out(trained))
    is_large = len(rows) > SMALL_TABLE_ROWS and held_count >= ENOUGH_HELD_OUT_ROWS
    if is_large and (found := predict_from_search(trained, seed)):
        return replace(found, method=f"{found.method} {SLIGHTLY_OPTIMISTIC}")
    if time.monotonic() > deadline:
        if found := predict_from_search(trained, seed):
            return replace(found, method=f"{found.method} {NO_TIME}")
        raise UserError("No time was left for the second fit that this recipe is scored by. Allow more minutes.")

    # A search that cross-validates its members is one that does well on a share of the effort.
    if held_count == len(rows):
        folds = rows.splitter.folds(FOLDS, stream(seed, "scorecard"))
        config = _with_effort_shared(config, len(folds))
    else:
        folds = [rows.splitter.holdout(1 / FOLDS, stream(seed, "scorecard"))]
    return _predict_by_new_fits(trained.splits, folds, config, seed, deadline, progress)


def predict_from_search(trained: Trained, seed: int) -> OutOfFold | None:
    """For the rows that the search held out, at the cost of no fit. None if those are too few."""
    rows = trained.splits.all_rows
    held = _held_out(trained)
    if len(held) < min(ENOUGH_SHARE_TO_TUNE * len(rows), ENOUGH_HELD_OUT_ROWS):
        return None
    # The stream of the search's own folds, so that the rows of a part are predicted by the same models.
    parts = rows.splitter.subset(held).partition(FOLDS, stream(seed, "fitness rows"))
    if not parts.any():
        return None
    tested = [np.flatnonzero(parts == number) for number in np.unique(parts)]
    if len(held) == len(rows):
        tested = tested[: 1 + np.cumsum([len(part) for part in tested]).searchsorted(ENOUGH_SCORED_ROWS)]
        folds = [_fold_that_tests(rows, held[part]) for part in tested]
    else:
        folds = [_fold_that_tests(rows, held[np.concatenate(tested)])]
    outputs = np.concatenate([_predict_by_new_choice(trained, part) for part in tested])
    return OutOfFold(rows, folds, outputs, parts[np.concatenate(tested)], FROM_THE_SEARCH)


def _held_out(trained: Trained) -> np.ndarray:
    """The positions among all rows of the selection rows, or none if the members learnt from those."""
    splits = trained.splits
    selected_on = selection_rows(splits.train, splits.validation, trained.selected.pool.held_out)
    if selected_on is splits.train:
        return np.zeros(0, int)
    row_ids = splits.all_rows.row_ids
    order = row_ids.argsort()
    return order[row_ids[order].searchsorted(selected_on.row_ids)]


def _fold_that_tests(rows: Rows, test: np.ndarray) -> Fold:
    """It trains on the rows that the splitter allows: those of other groups and, with times, of the past alone."""
    units = rows.splitter.units
    is_allowed = ~np.isin(units, units[test])
    if rows.times is not None:
        is_allowed &= rows.times < rows.times[test].min()
    return Fold(np.flatnonzero(is_allowed), test)


def _predict_by_new_choice(trained: Trained, part: np.ndarray) -> np.ndarray:
    """(rows, outputs) for some of the selection rows, by the ensemble that is chosen on the others."""
    selection = trained.selected.selection
    others = np.setdiff1d(np.arange(len(selection.labels)), part)
    combiner = trained.selected.algorithm.choose(selection.on(others)).combiner
    assert combiner
    return combiner.at(selection.features[part]).probabilities(selection.outputs.take(part, axis=-1), selection.vote)


def _with_effort_shared(config: FitConfig, fits: int) -> FitConfig:
    """So that several fits take about as long as one."""
    settings = vars(config.recipe.settings)
    effort = max(settings["effort"] / fits, min(settings["effort"], LEAST_NESTED_EFFORT))
    return replace(config, recipe=replace(config.recipe, settings=Settings(**settings | {"effort": effort})))


def _predict_by_new_fits(
    splits: Splits, folds: list[Fold], config: FitConfig, seed: int, deadline: float, progress: Progress | None
) -> OutOfFold:
    """Evolve, select and finalize without each fold. Folds that there is no time for are not scored."""
    rows = splits.all_rows
    outputs: list[np.ndarray] = []
    for number, fold in enumerate(folds):
        now = time.monotonic()
        if outputs and now > deadline:
            break
        if progress:
            progress(number, len(folds))
        seconds = (deadline - now) / (len(folds) - number + 1)  # the last share is for the baselines
        known = rows.take(fold.train)
        inner = known.splitter.holdout(config.validation, stream(seed, "validation"))
        smaller = Splits(splits.description, train=known.take(inner.train), validation=known.take(inner.test))
        with warnings.catch_warnings(action="ignore"):  # the fit of all rows has given those that matter
            ensemble = train(smaller, config, seed, Callbacks(deadline=now + seconds)).finalized.ensemble
        test = rows.take(fold.test)
        combiner = ensemble.combiner.at(test.features)
        outputs.append(combiner.probabilities(outputs_on(ensemble.final, test), ensemble.final.vote))

    if len(folds) == 1:
        held = "a fifth of the rows" if rows.times is None else "the latest rows"
        method = f"These figures are of a second fit, on {held}, which it never met."
    else:
        effort = config.recipe.settings.effort
        method = (
            f"These figures are out of fold, by nested cross-validation: each row was predicted by a whole new fit, at "
            f"an effort of {effort:.3g}, that never met it. The model itself learnt from more rows than those fits."
        )
    model_numbers = np.repeat(np.arange(len(outputs)), [len(part) for part in outputs])
    return OutOfFold(rows, folds[: len(outputs)], np.concatenate(outputs), model_numbers, method)
