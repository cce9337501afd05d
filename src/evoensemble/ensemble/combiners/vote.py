"""From members' outputs to an ensemble's probabilities."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from evoensemble.members.base import Members
from evoensemble.metrics.votes import NUMERIC, Vote, probabilities
from evoensemble.utils.catalogue import COMBINERS
from evoensemble.utils.errors import listed
from evoensemble.utils.plugins import find

Ballots = Literal["auto", "hard", "probabilities"]
"""What members vote with. `auto` is networks' raw outputs, and agents' labels."""


def answers(votes: np.ndarray, vote: Vote, weight: float = 1.0) -> np.ndarray:
    """(rows,) labels, from summed `votes` (outputs, rows)."""
    return probabilities(votes, vote, weight)[0] if vote in NUMERIC else votes.argmax(axis=0)


def decisions(outputs: np.ndarray, vote: Vote, labels: np.ndarray) -> np.ndarray:
    """(members, rows) what members can disagree on: the class, or the side on which they miss a number."""
    return outputs[:, 0] > labels if vote in NUMERIC else outputs.argmax(axis=1)


def is_hard(vote: Vote, ballots: Ballots) -> bool:
    return ballots == "hard" or (ballots == "auto" and vote == "share")


def cast_ballots(outputs: np.ndarray, vote: Vote, ballots: Ballots) -> tuple[np.ndarray, Vote]:
    """What members with these `outputs` (members, classes, rows) vote with, and how it is counted."""
    if is_hard(vote, ballots):
        classes = np.arange(outputs.shape[1])[:, None]
        return (outputs.argmax(axis=1)[:, None] == classes).astype(np.float32), "share"
    if ballots == "probabilities" and vote in ("sum", "mean"):
        return np.stack([probabilities(member, vote).astype(np.float32) for member in outputs]), "share"
    return outputs, vote


@dataclass(frozen=True)
class Combiner:
    """From members' outputs to one answer: a weighted vote, unless a subclass has another way."""

    weights: np.ndarray
    """(members,), and 0 for those that are left out."""
    ballots: Ballots = "auto"
    kind: ClassVar[str] = "vote"
    needs: ClassVar[tuple[str, ...]] = ()
    reads_rows: ClassVar[bool] = False

    def at(self, features: np.ndarray) -> "Combiner":
        """As it combines the outputs for these encoded rows."""
        return self

    def votes(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        """The arguments of `probabilities`."""
        outputs, vote = cast_ballots(outputs, vote, self.ballots)
        votes = np.zeros(outputs.shape[1:], np.float32)
        for member in np.flatnonzero(self.weights):  # in a fixed order: a row's vote never depends on its batch
            votes += np.float32(self.weights[member]) * outputs[member]
        return votes, vote, float(self.weights.sum())

    def probabilities(self, outputs: np.ndarray, vote: Vote) -> np.ndarray:
        """(rows, classes)."""
        return probabilities(*self.votes(outputs, vote)).T

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        """Without the members that have no say."""
        kept = np.flatnonzero(self.weights)
        return members.take(kept), replace(self, weights=self.weights[kept])

    def describe(self) -> str:
        return f"a vote, with the weights {listed([f'{share:.3g}' for share in self.weights / self.weights.sum()])}"

    def content(self) -> dict[str, Any]:
        return {"kind": self.kind} | vars(self)

    @staticmethod
    def from_content(content: dict[str, Any]) -> "Combiner":
        parts = {name: value for name, value in content.items() if value is not None}
        return find(COMBINERS[parts.pop("kind", "stack" if "stack" in parts else "vote")])(**parts)  # unnamed before 3

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In older pickles, a stack is of this class too."""
        rebuilt = self.from_content(({} if "stack" in state else {"kind": self.kind}) | state)
        object.__setattr__(self, "__class__", type(rebuilt))
        vars(self).update(vars(rebuilt))
