"""A metric. In a study: `metric: {name: "examples.missed_cases:cost", greater_is_better: false}`."""

import numpy as np

COST_OF_A_MISS = 5
COST_OF_A_FALSE_ALARM = 1


def cost(
    y_true: np.ndarray, y_pred: np.ndarray, sample_weight: np.ndarray | None = None, pos_label: object = 1
) -> float:
    """The mean cost of a row. Since it has a parameter `pos_label`, it is told which class is the positive one."""
    is_missed = (y_true == pos_label) & (y_pred != pos_label)
    is_false_alarm = (y_true != pos_label) & (y_pred == pos_label)
    costs = COST_OF_A_MISS * is_missed + COST_OF_A_FALSE_ALARM * is_false_alarm
    return float(np.average(costs, weights=sample_weight))
