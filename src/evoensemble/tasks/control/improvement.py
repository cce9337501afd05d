"""Whether a run was still improving when it ended, judged by its training rewards alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

LAST_SHARE = 0.25
"""Of a run's steps. Before it, the episodes of an evolution strategy may still be growing longer."""
FEWEST_GENERATIONS = 4
"""In that share, to fit a trend to."""
NOTABLE_RISE = 0.05
"""Over that share, as a fraction of the rise over the whole run."""
FIRST_GENERATIONS = 3
ALPHA = 0.05

ADVICE = "The training reward was still rising at the end of the run, so more `steps` would probably help."


def was_still_improving(history: Mapping[str, Any]) -> bool:
    """From the columns of a history. A run too short for a trend counts if its best came in its second half.

    It goes by each generation's best reward, since the mean also rises when the step size merely shrinks.
    Specialists play episodes that differ from each other's, so only the generalist is judged.
    """
    from scipy.stats import linregress  # planning a study imports this module

    rewards = np.asarray(history.get("best_reward", []), float)
    is_judged = np.isfinite(rewards) & (np.nan_to_num(np.asarray(history.get("specialist", 0), float)) == 0)
    if len(rewards) > 2:
        is_judged[-1] = False  # its episodes may have been cut short
    rewards = rewards[is_judged]
    if len(rewards) < 2:
        return False
    steps = np.asarray(history["steps"], float)[is_judged]
    is_late = steps > (1 - LAST_SHARE) * steps[-1]
    if is_late.sum() < FEWEST_GENERATIONS:
        return bool(rewards.argmax() >= len(rewards) / 2)
    whole_rise = rewards[is_late].mean() - rewards[:FIRST_GENERATIONS].mean()
    if whole_rise <= 0:
        return False
    # A restart rises from nothing, which counts only once it has passed the runs before it.
    restarts = np.broadcast_to(history.get("restarts", 0), is_judged.shape)[is_judged]
    run_ends = [rewards[restarts == run][-FEWEST_GENERATIONS:].mean() for run in np.unique(restarts)]
    if run_ends[-1] < max(run_ends[:-1], default=-np.inf) + NOTABLE_RISE * whole_rise:
        return False
    trend = linregress(steps[is_late], rewards[is_late], alternative="greater")
    late_rise = trend.slope * LAST_SHARE * steps[-1]
    return bool(trend.pvalue < ALPHA and late_rise > NOTABLE_RISE * whole_rise)
