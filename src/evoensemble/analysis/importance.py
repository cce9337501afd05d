"""Which of a sweep's settings matter."""

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import ALPHA
from evoensemble.utils.seeds import stream

SHUFFLES, TREES, FEWEST_CONFIGS = 19, 24, 8


def importance(settings: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """For each column: its share of a forest's variance reduction, its correlation, and what noise gives of both.

    The marks for noise are the largest value of *any* setting under shuffled scores, at the 95% level. So a sweep in
    which nothing matters has a 5% chance of any setting passing its mark.
    """
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and only a sweep needs it

    inputs = np.column_stack([_numeric(settings[name]) for name in settings])
    rng = stream(0, "importance")

    def shares(target: np.ndarray) -> np.ndarray:
        forest = ExtraTreesRegressor(TREES, min_samples_leaf=max(1, len(target) // 25), max_depth=4, random_state=0)
        # In tiny units, a tree would take its root for pure.
        return forest.fit(inputs, target / (target.std() or 1)).feature_importances_

    def correlations(target: np.ndarray) -> np.ndarray:
        centred, spread = inputs - inputs.mean(axis=0), inputs.std(axis=0) * target.std()
        return np.divide(
            centred.T @ (target - target.mean()) / len(target), spread, out=np.zeros(len(spread)), where=spread > 0
        )

    noise = max(shares(rng.permutation(scores)).max() for _ in range(SHUFFLES))
    chance = np.quantile([np.abs(correlations(rng.permutation(scores))).max() for _ in range(400)], 1 - ALPHA)
    found = {
        "importance": shares(scores),
        "importance_noise": noise,
        "correlation": correlations(scores),
        "correlation_noise": chance,
    }
    return pd.DataFrame({"setting": list(settings)} | found)


def _numeric(values: pd.Series) -> np.ndarray:
    """Choices that are not numbers count in alphabetical order."""
    if values.dtype.kind in "biuf" and values.notna().all():
        return values.to_numpy(float)
    return pd.factorize(values.astype(str), sort=True)[0]
