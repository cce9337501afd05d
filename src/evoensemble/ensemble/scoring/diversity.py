"""How differently the members predict. Each measure is a mean over all pairs of them."""

import numpy as np


def diversity(decisions: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Three pairwise measures for classifiers (Kuncheva and Whitaker, 2003).

    Parameters
    ----------
    decisions : ndarray of shape (members, rows)
        The predicted classes.
    labels : ndarray of shape (rows,)

    Returns
    -------
    dict
        `disagreement`, the share of rows that just one of a pair gets right; `q_statistic`, Yule's Q, which is 0 for
        independent members and 1 for identical ones; and `double_fault`, the share that both get wrong. It is empty
        for a single member.
    """
    if len(decisions) < 2:
        return {}
    right = (decisions == labels).astype(np.float32)
    wrong = 1 - right
    # Counts of rows, each of shape (members, members).
    both_right = right @ right.T
    both_wrong = wrong @ wrong.T
    only_first_right = right @ wrong.T
    only_second_right = only_first_right.T

    concordant = both_right.astype(np.float64) * both_wrong
    discordant = only_first_right.astype(np.float64) * only_second_right
    total = concordant + discordant
    measures = {
        "disagreement": (only_first_right + only_second_right) / len(labels),
        "q_statistic": np.divide(concordant - discordant, total, out=np.ones_like(total), where=total > 0),
        "double_fault": both_wrong / len(labels),
    }
    return {name: _mean_over_pairs(matrix) for name, matrix in measures.items()}


def error_correlation(errors: np.ndarray) -> dict[str, float]:
    """The measure for regressors, from `errors` (members, rows). Empty unless two members have errors that vary."""
    varying = errors[np.ptp(errors, axis=1) > 0]
    if len(varying) < 2:
        return {}
    return {"error_correlation": _mean_over_pairs(np.corrcoef(varying))}


def _mean_over_pairs(matrix: np.ndarray) -> float:
    return float(matrix[np.triu_indices(len(matrix), k=1)].mean())
