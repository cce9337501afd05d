"""How differently members decide (Kuncheva and Whitaker, 2003), averaged over pairs."""

import numpy as np


def diversity(decisions: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """From `decisions` (members, rows). Empty for a single member."""
    if len(decisions) < 2:
        return {}
    right = (decisions == labels).astype(np.float32)
    both, first_only, neither = right @ right.T, right @ (1 - right).T, (1 - right) @ (1 - right).T
    alike, unlike = both.astype(np.float64) * neither, first_only.astype(np.float64) * first_only.T
    pairs = np.triu_indices(len(decisions), 1)
    measures = {
        "disagreement": (first_only + first_only.T) / len(labels),
        "q_statistic": np.divide(alike - unlike, alike + unlike, out=np.ones_like(alike), where=alike + unlike > 0),
        "double_fault": neither / len(labels),
    }
    return {name: float(values[pairs].mean()) for name, values in measures.items()}


def error_correlation(errors: np.ndarray) -> dict[str, float]:
    """From `errors` (members, rows). Empty unless there are two members whose errors vary."""
    varying = errors[np.ptp(errors, axis=1) > 0]
    if len(varying) < 2:
        return {}
    return {"error_correlation": float(np.corrcoef(varying)[np.triu_indices(len(varying), 1)].mean())}
