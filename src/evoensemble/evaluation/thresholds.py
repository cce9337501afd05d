"""The threshold at which a metric is best."""

import numpy as np

from evoensemble.evaluation.predictions import Answers, judges_decisions
from evoensemble.metrics.batch import Teams
from evoensemble.metrics.scoring import Scorer
from evoensemble.models.thresholds import TUNED, checked_threshold, need_two_classes
from evoensemble.utils.errors import UserError

TRIED_PER_CLASS = 250


def check_request(threshold: float | str | None, outputs: int, metric: str) -> None:
    """Refuse before the work what could not be done after it."""
    if isinstance(threshold, str) and threshold != TUNED:
        raise UserError(f"`threshold`: {threshold!r} is not valid. It should be a probability from 0 to 1, or {TUNED}.")
    if threshold != TUNED:
        checked_threshold(threshold, outputs)
        return
    need_two_classes(outputs)
    if not judges_decisions(metric):
        raise UserError(
            f"`threshold`: no threshold changes {metric}, so none is best. Give a number, or tune for a metric such as "
            "balanced_accuracy or f1_macro."
        )


def best_threshold(answers: Answers, metric: str) -> float:
    """It lies midway between two rows' probabilities. Of equally good ones, it is the nearest to a half."""
    chances, labels = answers.outputs[:, 1], answers.labels
    distinct, levels = np.unique([0, *chances]), np.linspace(0, 1, TRIED_PER_CLASS)
    marks = [np.quantile(chances[labels == label], levels, method="nearest") for label in np.unique(labels)]
    above = np.union1d(distinct.searchsorted(np.concatenate(marks)), [len(distinct)]).clip(1)
    tried = np.union1d((distinct[above - 1] + np.append(distinct, 1)[above]) / 2, [0.5])
    # Rows of one class between two neighbouring thresholds are scored as one.
    kinds, kind = np.unique(2 * tried.searchsorted(chances, side="right") + labels, return_inverse=True)
    is_second = kinds // 2 > np.arange(len(tried))[:, None]
    teams = Teams.of_votes(np.stack([~is_second, is_second], axis=1).astype(np.float32), "share", 1.0)
    scores = Scorer(kinds % 2, metric, np.bincount(kind, answers.counts)).scores(teams)
    return float(min(tried[scores >= scores.max() - 1e-7], key=lambda threshold: abs(threshold - 0.5)))
