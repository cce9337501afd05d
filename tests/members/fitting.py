"""Fitting one model of a family, outside any search."""

import numpy as np

from evoensemble.metrics.losses import LOG_LOSS, SQUARED_ERROR


def fit_family(family, X, y, *, budget=10.0, sample_weight=None, validation=None, **params):
    """With its first initial genome, but for `params`. Whole numbers in `y` are classes."""
    return family().fit(
        X,
        y,
        params=family.initial_params[0] | params,
        loss=LOG_LOSS if y.dtype.kind == "i" else SQUARED_ERROR,
        sample_weight=sample_weight,
        validation=validation,
        budget=budget,
        rng=np.random.default_rng(0),
    )
