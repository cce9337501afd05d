"""A linear model of the members' outputs, in place of their vote."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evoensemble.core.members import NUMERIC, Members, Vote
from evoensemble.core.parts import LABELLED_ROWS
from evoensemble.ensembling.voting import Combiner, cast_ballots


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
