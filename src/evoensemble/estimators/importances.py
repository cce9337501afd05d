"""`feature_importances_`, which cost many predictions and so are worked out only when they are needed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from evoensemble.evaluation.labelled import LabelledRows
from evoensemble.evaluation.permutation_importance import sample_size
from evoensemble.utils.seeds import stream

LAZY_ATTRIBUTES = ("feature_importances_", "feature_importances_std_")


class LazyTable:
    """A table that is computed when it is first read or pickled. What it was computed from is then let go."""

    def __init__(self, compute: Callable[[], pd.DataFrame]) -> None:
        self._source: Callable[[], pd.DataFrame] | pd.DataFrame = compute

    @property
    def is_computed(self) -> bool:
        """Whether `get` would cost nothing."""
        return isinstance(self._source, pd.DataFrame)

    def get(self) -> pd.DataFrame:
        """The table."""
        if not isinstance(self._source, pd.DataFrame):
            self._source = self._source()
        return self._source

    def __getstate__(self) -> dict[str, pd.DataFrame]:
        return {"_source": self.get()}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Its value never changes, so copies share it, and copying computes nothing."""
        return self


class ImportancesMixin(ABC):
    """Gives an estimator its importances.

    A sample of the training rows stays in memory until it is used, and is never pickled.
    """

    _importances: LazyTable | None = None

    def _defer_importances(self, rows: LabelledRows, seed: int) -> None:
        """Keep a sample of the training `rows`. Call it once the estimator can predict."""
        sample = rows.sample(sample_size(rows.values.shape[1]), stream(seed, "explained rows"))
        self._importances = None  # or the copy would hold on to the last fit
        as_fitted = copy(self)  # which a later fit of this estimator leaves alone
        self._importances = LazyTable(partial(as_fitted._compute_importances, sample, seed))

    @abstractmethod
    def _compute_importances(self, sample: LabelledRows, seed: int) -> pd.DataFrame:
        """The `importance` of each column of `X`, and its `error`."""

    def _importance_column(self, name: str) -> np.ndarray:
        if self._importances is None:
            raise NotFittedError(f"This {type(self).__name__} has no importances yet. Call `fit`.")
        return self._importances.get()[name].to_numpy(copy=True)

    @property
    def feature_importances_(self) -> np.ndarray:
        """(columns,) for each of `X`, the rise in loss on a sample of the training rows when it is shuffled."""
        return self._importance_column("importance")

    @property
    def feature_importances_std_(self) -> np.ndarray:
        """(columns,) the standard errors of `feature_importances_`."""
        return self._importance_column("error")

    def __dir__(self) -> list[str]:
        """Without the importances until they are known: scikit-learn reads all that is listed to show an estimator."""
        is_known = self._importances is not None and self._importances.is_computed
        names = (name for name in object.__dir__(self) if is_known or name not in LAZY_ATTRIBUTES)
        return [name for name in names if hasattr(self, name)]
