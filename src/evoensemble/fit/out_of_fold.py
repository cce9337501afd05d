"""A fit's predictions for rows that it did not learn from."""

import time

import numpy as np

from evoensemble.data.class_weights import with_balanced_classes, with_class_weights
from evoensemble.data.rows import Rows, Splits
from evoensemble.ensemble.pool import selection_rows
from evoensemble.evaluation.out_of_fold import FOLDS, Unseen
from evoensemble.evaluation.predictions import Answers
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.select import Selected
from evoensemble.fit.training import FitConfig, Trained, train
from evoensemble.members.base import outputs_on
from evoensemble.utils.errors import UserError
from evoensemble.utils.seeds import stream

HELD_OUT_SHARE = 0.2
ENOUGH_SHARE = 0.15
ENOUGH_ROWS = 1000
"""Either makes rows enough to score on."""
OUT_OF_FOLD = (
    "These figures are out of fold: each row was predicted by members that never learnt from it, in a team that was "
    "chosen without it. The search did use these rows to stop and rank members, which flatters the figures, "
    "most of all on a small table with little to learn."
)
SECOND_FIT = (
    "This recipe leaves too few rows unseen to score on. So these figures are of a second fit, on a fifth of the rows "
    "that it never met."
)


def predict_out_of_fold(trained: Trained, config: FitConfig, seed: int, callbacks: Callbacks) -> Unseen:
    """From the rows that the fit held out or, if those are too few, from a second fit."""
    splits = trained.splits
    all_rows = splits.all_rows
    rows = selection_rows(splits.train, splits.validation, trained.selected.pool.held_out)
    if rows is not splits.train and len(rows) >= min(ENOUGH_SHARE * len(all_rows), ENOUGH_ROWS):
        outputs = _cross_fitted(trained.selected, rows, seed)
        method = OUT_OF_FOLD
    else:
        rows, outputs = _second_fit(splits, config, seed, callbacks)
        method = SECOND_FIT
    # Class weights steer a fit, and the baselines' too. The scores are of rows as common as they really are.
    answers = Answers(rows.target, rows.labels, outputs, rows.weights, rows.groups)
    class_weight = trained.selected.pool.description.get("class_weight")
    if class_weight == "balanced":
        all_rows = with_balanced_classes(all_rows)
    return Unseen(with_class_weights(all_rows, class_weight), rows, answers, method, config.metric, seed)


def _cross_fitted(selected: Selected, rows: Rows, seed: int) -> np.ndarray:
    """(rows, outputs). A score on the rows that chose an ensemble is optimistic, so each fold gets its own choice."""
    selection = selected.selection
    outputs = np.empty((len(rows), rows.target.outputs))
    parts = rows.splitter.partition(FOLDS, stream(seed, "scorecard"))
    for part in np.unique(parts):
        is_held = parts == part
        combiner = selected.algorithm.choose(selection.on(np.flatnonzero(~is_held))).combiner
        assert combiner
        combiner = combiner.at(selection.features[is_held])
        outputs[is_held] = combiner.probabilities(selection.outputs[..., is_held], selection.vote)
    return outputs


def _second_fit(splits: Splits, config: FitConfig, seed: int, callbacks: Callbacks) -> tuple[Rows, np.ndarray]:
    """The rows that it held out, and its (rows, outputs) predictions for them."""
    if time.monotonic() > callbacks.scoring_deadline:
        raise UserError("No time was left for the second fit that this recipe is scored by. Allow more minutes.")
    all_rows = splits.all_rows
    fold = all_rows.splitter.holdout(HELD_OUT_SHARE, stream(seed, "test"))
    smaller = Splits(splits.description, train=all_rows.take(fold.train), validation=all_rows.take(slice(0)))
    limits = Callbacks(progress=callbacks.progress, deadline=callbacks.scoring_deadline)
    team = train(smaller, config, seed, limits).finalized.team
    held = all_rows.take(fold.test)
    return held, team.combiner.at(held.features).probabilities(outputs_on(team.final, held), team.final.vote)
