"""Holding out the latest rows of a table whose regime changes: a new class or category, or a jump in the target.

Members that trained on the earlier rows cannot foresee such a change. Their errors on it are large and arbitrary,
and would decide any choice that is made on those rows, although the final model is refitted with the change in view.
So the cut moves to after the change where it can, and rows that are still unforeseeable choose nothing.
"""

import numpy as np
from scipy.special import bdtrc

from evoensemble.data.cv import Fold
from evoensemble.data.rows import Rows
from evoensemble.data.targets import ClassificationTarget

FEWEST_ROWS = 20
"""To learn a new class or category from, to measure a level on, or to choose on."""
KNOWN_RATIO = 0.25
"""A value is also still new while it has fewer earlier rows than this for each later one."""
SIGNIFICANCE = 1e-3
"""The chance that a column whose values keep their shares is found to have a new one."""
PERIOD_SHARE = 0.95
"""A value that has this share of all rows for as long as it lasts names a period, such as a year."""
JUMP_DEVIATIONS = 6.0
"""How far a change of level must stand out from the usual ones, in their robust standard deviations."""
DEVIATIONS_PER_MAD = 1.4826
WINDOWS = 50
"""A level is measured on this fraction of the rows, if that is more than the fewest."""
SHORTENINGS = (0.75, 0.5, 0.35, 0.25)
"""The fractions of the held-out rows that are tried in turn, to leave a change among the training rows."""
TOLERATED_SHARE = 0.05
"""Of unforeseeable rows among the held-out ones."""


def settled_holdout(rows: Rows, size: float, rng: np.random.Generator) -> Fold:
    """A holdout in one regime: the splitter's or, if the regime changes within it, a shorter one after that."""
    asked = rows.splitter.holdout(size, rng)
    if rows.times is None or _is_settled(rows, asked):
        return asked
    for fraction in SHORTENINGS:
        start = np.quantile(rows.times[asked.test], 1 - fraction)
        test = asked.test[rows.times[asked.test] >= start]
        if len(test) < FEWEST_ROWS:
            break
        is_train = rows.times < rows.times[test].min()
        if rows.groups is not None:
            is_train &= ~np.isin(rows.groups, rows.groups[test])
        shorter = Fold(np.flatnonzero(is_train), test)
        if _is_settled(rows, shorter):
            return shorter
    return asked


def foreseeable(earlier: Rows, later: Rows) -> np.ndarray:
    """(later rows,) whether each is of a regime that the `earlier` rows show, and so is fit to choose on.

    All rows are if they have no times. If too few would be left, those after a jump are let in, and then all.
    """
    if later.times is not None and len(earlier):
        has_new_value = _has_new_value(earlier, later)
        for is_left_out in (has_new_value | follows_a_jump(earlier, later), has_new_value):
            if np.count_nonzero(~is_left_out) >= min(FEWEST_ROWS, len(later) / 5):
                return ~is_left_out
    return np.ones(len(later), bool)


def changes_from(rows: Rows, is_held_out: np.ndarray) -> bool:
    """Whether the regime changes at or after the first of the held-out rows. It never does without times."""
    if rows.times is None or not is_held_out.any():
        return False
    is_earlier = rows.times < rows.times[is_held_out].min()
    cut = Fold(np.flatnonzero(is_earlier), np.flatnonzero(~is_earlier))
    return bool(is_earlier.any()) and not _is_settled(rows, cut)


def _is_settled(rows: Rows, fold: Fold) -> bool:
    earlier = rows.take(fold.train)
    later = rows.take(fold.test)
    return bool(np.mean(_has_new_value(earlier, later) | follows_a_jump(earlier, later)) <= TOLERATED_SHARE)


def _has_new_value(earlier: Rows, later: Rows) -> np.ndarray:
    """(later rows,) whether each is of a new class, or has a new category."""
    assert later.times is not None
    found = np.zeros(len(later), bool)
    if isinstance(later.target, ClassificationTarget):
        found = _is_new_value(earlier.labels, later.labels) | ~np.isin(later.labels, earlier.labels)
    for column in np.flatnonzero(later.raw_levels):
        codes = later.raw[:, column]
        for code in np.unique(codes[_is_new_value(earlier.raw[:, column], codes)]):
            has_code = codes == code
            if not _names_a_period(has_code, later.times):
                found |= has_code
    return found


def follows_a_jump(earlier: Rows, later: Rows) -> np.ndarray:
    """(later rows,) whether each comes after a jump in the target that too few earlier rows show."""
    assert earlier.times is not None
    assert later.times is not None
    times = np.concatenate([earlier.times, later.times])
    order = np.argsort(times, kind="stable")
    labels = np.concatenate([earlier.labels, later.labels])[order]
    has_classes = isinstance(later.target, ClassificationTarget)
    series = [labels == label for label in np.unique(later.labels)] if has_classes else [labels]
    found = np.zeros(len(later), bool)
    for values in series:
        jump = _last_jump(values)
        if jump is not None:
            moment = times[order[jump]]
            if np.count_nonzero(earlier.times >= moment) < FEWEST_ROWS:
                found |= later.times >= moment
    return found


def _is_new_value(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """(later rows,) whether each one's value is barely known, and too common among them to be merely rare."""
    values, places = np.unique(np.concatenate([earlier, later]), return_inverse=True)
    later_places = places[len(earlier) :]
    before = np.bincount(places[: len(earlier)], minlength=len(values))
    after = np.bincount(later_places, minlength=len(values))
    is_barely_known = before < np.maximum(FEWEST_ROWS, KNOWN_RATIO * after)
    # A binomial test of how many of a value's rows are later ones, with Bonferroni's correction.
    p_values = bdtrc(after - 1, before + after, len(later) / len(places))
    return (is_barely_known & (p_values < SIGNIFICANCE / len(values)))[later_places]


def _names_a_period(has_value: np.ndarray, times: np.ndarray) -> bool:
    """Every future row has a new period too, so such rows are just what members should be chosen on."""
    own_times = times[has_value]
    is_meanwhile = (times >= own_times.min()) & (times <= own_times.max())
    return bool(has_value[is_meanwhile].mean() >= PERIOD_SHARE)


def _last_jump(values: np.ndarray) -> int | None:
    """The position at which the level of a series last jumps, if it ever does.

    A trend or a random walk changes about as much everywhere, and so has no jump.
    """
    window = max(FEWEST_ROWS, len(values) // WINDOWS)
    if len(values) < 5 * window:
        return None
    sums = np.concatenate([[0], values.cumsum(dtype=np.float64)])
    levels = (sums[window:] - sums[:-window]) / window
    changes = levels[window:] - levels[:-window]
    surprises = np.abs(changes - np.median(changes))
    # Rare large values, such as a rare class's indicator, have a median change of 0.
    sampling_error = np.diff(values.astype(np.float64)).std() / np.sqrt(window)
    usual = max(DEVIATIONS_PER_MAD * np.median(surprises), sampling_error)
    (outstanding,) = np.nonzero(surprises > JUMP_DEVIATIONS * usual)
    if not len(outstanding):
        return None
    # A jump shows in every window that spans it, and most in the one that starts at it.
    last = outstanding[outstanding > outstanding[-1] - 2 * window]
    return window + int(last[surprises[last].argmax()])
