"""A linear model of the members' outputs, in place of their vote."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.ensemble.combiners.vote import Combiner, cast_ballots
from evoensemble.members.base import Members
from evoensemble.metrics.votes import NUMERIC, Vote
from evoensemble.utils.settings import LABELLED_ROWS


@dataclass(frozen=True, kw_only=True)
class Stack(Combiner):
    stack: np.ndarray
    """(classes, members × classes + 1): coefficients, then the intercept."""
    kind, needs = "stack", (LABELLED_ROWS,)

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        inputs = cast_ballots(outputs, vote, self.ballots)[0].reshape(-1, outputs.shape[2])
        combined = (self.stack[:, :-1] @ inputs + self.stack[:, -1:]).astype(np.float32)
        return combined, "total" if vote in NUMERIC else "sum", 1.0

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        return members, self

    def describe(self) -> str:
        return "a stack: a linear model of the members' outputs"
