"""From members' outputs to an ensemble's probabilities."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from evoensemble.members.base import Members
from evoensemble.metrics.votes import NUMERIC, Vote, probabilities
from evoensemble.utils.catalogue import COMBINERS
from evoensemble.utils.errors import UserError, listed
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
    """From members' outputs to one answer: a weighted vote, unless a subclass has another way.

    A subclass of your own overrides `votes` or `probabilities`. It can be scored, predict and be pickled, but a model
    that has one cannot be saved or exported.
    """

    weights: np.ndarray
    """(members,), and 0 for those that are left out."""
    ballots: Ballots = "auto"
    kind: ClassVar[str] = "vote"
    """Names the class in stored files and in messages."""
    needs: ClassVar[tuple[str, ...]] = ()
    reads_rows: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass must not pass for the built-in kind that it inherits from, or it would be stored as that."""
        super().__init_subclass__(**kwargs)
        path = f"{cls.__module__}:{cls.__qualname__}"
        inherits_kind = "kind" not in vars(cls)
        if inherits_kind or COMBINERS.get(cls.kind, path) != path:
            cls.kind = path

    @property
    def is_built_in(self) -> bool:
        return self.kind in COMBINERS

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

    def votes_to_score(self, outputs: np.ndarray, vote: Vote) -> tuple[np.ndarray, Vote, float]:
        """Votes that give this combiner's `probabilities`, whichever of the two methods a subclass overrides."""
        if type(self).probabilities is Combiner.probabilities:
            return self.votes(outputs, vote)
        combined = np.ascontiguousarray(self.probabilities(outputs, vote).T, np.float32)
        return combined, "total" if vote in NUMERIC else "share", 1.0

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        """Without the members that have no say. A user's own class may read any member, so it keeps them all."""
        if not self.is_built_in:
            return members, self
        kept = np.flatnonzero(self.weights)
        return members.take(kept), replace(self, weights=self.weights[kept])

    def describe(self) -> str:
        if not self.is_built_in:
            return f"your own: {self.kind}"
        return f"a vote, with the weights {listed([f'{share:.3g}' for share in self.weights / self.weights.sum()])}"

    def content(self) -> dict[str, Any]:
        """What a model file holds of it. A user's own class is refused, since loading a file runs no code."""
        if not self.is_built_in:
            raise _cannot_be_stored(self.kind)
        return {"kind": self.kind} | vars(self)

    def record(self) -> dict[str, Any]:
        """What a study's result holds of it: the `content` or, of a user's own class, the name and the weights."""
        return self.content() if self.is_built_in else {"kind": self.kind, "weights": self.weights}

    @staticmethod
    def from_content(content: dict[str, Any]) -> "Combiner":
        parts = {name: value for name, value in content.items() if value is not None}
        kind = parts.pop("kind", "stack" if "stack" in parts else "vote")  # unnamed before format 3
        if kind not in COMBINERS:
            raise _cannot_be_stored(kind)
        return find(COMBINERS[kind])(**parts)


def _cannot_be_stored(kind: str) -> UserError:
    return UserError(
        f"The combiner {kind!r} is your own code, and a file holds only arrays, so it cannot be stored as a model. "
        "Fit an estimator with it and pickle that, or return a Choice of `weights` or a `stack` in its place."
    )
