"""The third step: choosing members and weights from a pool."""

from dataclasses import dataclass

import numpy as np

from evoensemble.data.class_weights import with_balanced_classes, with_class_weights
from evoensemble.data.regimes import follows_a_jump, foreseeable
from evoensemble.data.rows import Rows, Splits
from evoensemble.ensemble.pool import Pool, selection_rows
from evoensemble.ensemble.selection.run import Algorithm, SelectedEnsemble
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.metrics.base import Metric, as_metric


@dataclass(frozen=True)
class Selected:
    """An algorithm's choice, and what it was made from."""

    pool: Pool
    algorithm: Algorithm
    selection: TableSelection
    ensemble: SelectedEnsemble


def select(pool: Pool, splits: Splits, algorithm: Algorithm, metric: Metric | str, seed: int) -> Selected:
    """Let the algorithm choose an ensemble that scores well under the metric, on the selection rows.

    Those are the validation rows if there are any, else the rows that the search held out, else the training rows.
    """
    metric = as_metric(metric).for_target(splits.train.target, splits.description.get("positive", 1))
    rows = weighted_selection_rows(pool, splits, metric)
    selection = algorithm.view(pool.members, rows, metric, seed)
    if rows.times is not None:
        # In time, the latest rows may hold what no member could have foreseen, which should not decide among them.
        earlier = _rows_trained_on(pool, splits)
        selection.is_foreseeable = foreseeable(earlier, rows)
        if not metric.loss.is_classification:
            selection.follows_a_jump = follows_a_jump(earlier, rows)
    return Selected(pool, algorithm, selection, algorithm.choose(selection))


def _rows_trained_on(pool: Pool, splits: Splits) -> Rows:
    if pool.held_out is None:
        return splits.train
    return splits.train.take(np.delete(np.arange(len(splits.train)), pool.held_out))


def weighted_selection_rows(pool: Pool, splits: Splits, metric: Metric) -> Rows:
    """The rows to select on, with the class weights that the pool was evolved under."""
    rows = selection_rows(splits.train, splits.validation, pool.held_out)
    class_weight = pool.description.get("class_weight")
    # A balanced metric already evens the classes out in its loss, and its own value needs their true counts.
    if class_weight == "balanced" and not metric.is_balanced:
        return with_balanced_classes(rows)
    return with_class_weights(rows, class_weight)
