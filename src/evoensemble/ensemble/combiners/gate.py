"""A linear gate, as in a mixture of experts (Jacobs, Jordan, Nowlan and Hinton, 1991). `algorithms.gate` trains it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.dynamic import DynamicCombiner
from evoensemble.members.base import Members

MAX_LOG_FACTOR = 30.0
"""The most that a gate adds to the logarithm of a weight, or takes off it, so that float32 cannot overflow."""


@dataclass(frozen=True, kw_only=True)
class Gate(DynamicCombiner):
    """On each row or observation, a member's weight is in proportion to `weights` × exp(`slopes` · features).

    Attributes
    ----------
    slopes : ndarray of shape (members, features)
        Coefficients of the standardised features. If all are 0, this is the plain vote.
    """

    slopes: np.ndarray

    kind = "gate"

    def shares(self, features: np.ndarray) -> np.ndarray:
        log_factors = (self.slopes @ features.T).clip(-MAX_LOG_FACTOR, MAX_LOG_FACTOR)
        return self.weights[:, None] * np.exp(log_factors)

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        if not self.is_built_in:
            return members, self
        kept, combiner = super().narrowed(members)
        return kept, replace(combiner, slopes=self.slopes[self.weights > 0])

    def describe(self) -> str:
        return "a gate: the members' weights depend on the inputs"
