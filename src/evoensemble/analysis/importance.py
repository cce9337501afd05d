"""Which of a sweep's settings matter."""

import numpy as np
import pandas as pd

from evoensemble.analysis.statistics import ALPHA
from evoensemble.utils.seeds import stream

FEWEST_CONFIGS = 8
FOREST_SHUFFLES = 19
"""A further shuffle exceeds the largest of so many one time in twenty."""
CORRELATION_SHUFFLES = 400
TREES = 24
TREE_DEPTH = 4
MOST_LEAVES = 25


def importance(settings: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
    """For each setting: its share of a forest's variance reduction, its correlation, and what noise gives of both.

    The marks for noise are the largest value of *any* setting under shuffled scores, at the 95% level. So a sweep in
    which nothing matters has a 5% chance of any setting passing its mark.

    Parameters
    ----------
    settings : DataFrame of shape (configs, settings)
    scores : ndarray of shape (configs,)
    """
    inputs = np.column_stack([_numeric(settings[name]) for name in settings])
    rng = stream(0, "importance")
    noisy_shares = [_forest_shares(inputs, rng.permutation(scores)).max() for _ in range(FOREST_SHUFFLES)]
    noisy_correlations = [
        np.abs(_correlations(inputs, rng.permutation(scores))).max() for _ in range(CORRELATION_SHUFFLES)
    ]
    return pd.DataFrame(
        {
            "setting": list(settings),
            "importance": _forest_shares(inputs, scores),
            "importance_noise": max(noisy_shares),
            "correlation": _correlations(inputs, scores),
            "correlation_noise": np.quantile(noisy_correlations, 1 - ALPHA),
        }
    )


def _forest_shares(inputs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and only a sweep needs it

    smallest_leaf = max(1, len(scores) // MOST_LEAVES)
    forest = ExtraTreesRegressor(TREES, min_samples_leaf=smallest_leaf, max_depth=TREE_DEPTH, random_state=0)
    standardised = scores / (scores.std() or 1)  # in tiny units, a tree would take its root for pure
    return forest.fit(inputs, standardised).feature_importances_


def _correlations(inputs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Pearson's, and 0 for what does not vary."""
    covariances = (inputs - inputs.mean(axis=0)).T @ (scores - scores.mean()) / len(scores)
    spreads = inputs.std(axis=0) * scores.std()
    return np.divide(covariances, spreads, out=np.zeros(len(spreads)), where=spreads > 0)


def _numeric(values: pd.Series) -> np.ndarray:
    """Choices that are not numbers count in alphabetical order."""
    if pd.api.types.is_numeric_dtype(values) and values.notna().all():
        return values.to_numpy(float)
    return pd.factorize(values.astype(str), sort=True)[0]
