"""`feature_importances_`, which cost many predictions and so are worked out only when they are asked for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from evoensemble.evaluation.labelled import Labelled
from evoensemble.evaluation.permutation_importance import usual_rows
from evoensemble.utils.seeds import stream


@dataclass
class Kept:
    sample: Labelled
    seed: int
    found: pd.DataFrame | None = None


class Importances(ABC):
    _kept: Kept | None = None  # older pickles have none

    def _keep(self, rows: Labelled, seed: int) -> None:
        self._kept = Kept(rows.sample(usual_rows(rows.values.shape[1]), stream(seed, "explained rows")), seed)

    @abstractmethod
    def _shuffle(self, sample: Labelled, seed: int) -> pd.DataFrame:
        """The `importance` of each column of `X`, and its `error`."""

    def _importances(self) -> pd.DataFrame:
        if not (kept := self._kept):
            raise NotFittedError(f"This {type(self).__name__} has no importances yet. Call `fit`.")
        if kept.found is None:
            kept.found = self._shuffle(kept.sample, kept.seed)
        return kept.found

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each column of `X`, the rise in loss on a sample of the training rows when it is shuffled."""
        return self._importances()["importance"].to_numpy(copy=True)

    @property
    def feature_importances_std_(self) -> np.ndarray:
        """Their standard errors."""
        return self._importances()["error"].to_numpy(copy=True)
