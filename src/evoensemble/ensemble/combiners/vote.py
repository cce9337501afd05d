"""The weighted vote, which is also the base of every other combiner.

Throughout, `outputs` has the shape (members, classes, rows), where a numeric target counts as one class, and `vote`
says how a sum of such outputs becomes probabilities or a number: see `metrics.votes`.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from evoensemble.members.base import Members
from evoensemble.metrics.votes import NUMERIC, Vote, probabilities
from evoensemble.utils.catalogue import COMBINERS
from evoensemble.utils.errors import UserError, listed
from evoensemble.utils.plugins import find

BallotKind = Literal["auto", "hard", "probabilities"]
"""What each member votes with: its predicted class (`hard`), or its `probabilities`. Under `auto`, members that give
probabilities, such as scikit-learn's classifiers, vote with their class, and all others with their raw outputs."""
SummedVotes = tuple[np.ndarray, Vote, float]
"""The arguments of `metrics.votes.probabilities`: sums of shape (classes, rows), how to read them, and their weight."""


def is_hard(vote: Vote, ballots: BallotKind) -> bool:
    """Whether each member gives all of its weight to one class."""
    return ballots == "hard" or (ballots == "auto" and vote == "share")


def cast_ballots(outputs: np.ndarray, vote: Vote, ballots: BallotKind) -> tuple[np.ndarray, Vote]:
    """What the members vote with, in the shape of `outputs`, and how a sum of that is read."""
    if is_hard(vote, ballots):
        classes = np.arange(outputs.shape[1])[:, None]
        one_hot = outputs.argmax(axis=1)[:, None] == classes
        return one_hot.astype(np.float32), "share"
    if ballots == "probabilities" and vote in ("sum", "mean"):  # these outputs are logits
        return np.stack([probabilities(logits, vote).astype(np.float32) for logits in outputs]), "share"
    return outputs, vote


def answers(votes: np.ndarray, vote: Vote, weight: float = 1.0) -> np.ndarray:
    """(rows,) the predicted classes or numbers, from `SummedVotes`."""
    if vote in NUMERIC:
        return probabilities(votes, vote, weight)[0]
    return votes.argmax(axis=0)


def decisions(outputs: np.ndarray, vote: Vote, labels: np.ndarray) -> np.ndarray:
    """(members, rows) what members can disagree on: the predicted class, or whether a predicted number is too high."""
    if vote in NUMERIC:
        return outputs[:, 0] > labels
    return outputs.argmax(axis=1)


@dataclass(frozen=True)
class Combiner:
    """Turns the members' outputs into one prediction: by a weighted vote, unless a subclass has another way.

    It is used as `combiner.at(features).probabilities(outputs, vote)`.

    A subclass of your own overrides `votes` or `probabilities`. It can be scored, predict and be pickled, but a model
    that has one cannot be saved or exported.

    Parameters
    ----------
    weights : ndarray of shape (members,)
        0 for the members that are left out.
    ballots : {"auto", "hard", "probabilities"}, default="auto"
        What each member votes with.
    """

    # A subclass's fields are stored under their own names, so renaming one changes the format of files.
    weights: np.ndarray
    ballots: BallotKind = "auto"

    kind: ClassVar[str] = "vote"
    """Names the class in stored files and in messages."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What the task must offer, such as labelled rows."""
    reads_rows: ClassVar[bool] = False
    """Whether `at` depends on the features."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """A subclass must not pass for the built-in kind that it inherits from, or it would be stored as that."""
        super().__init_subclass__(**kwargs)
        path = f"{cls.__module__}:{cls.__qualname__}"
        inherits_kind = "kind" not in vars(cls)
        claims_built_in_kind = cls.kind in COMBINERS and COMBINERS[cls.kind] != path
        if inherits_kind or claims_built_in_kind:
            cls.kind = path

    @property
    def is_built_in(self) -> bool:
        return self.kind in COMBINERS

    def at(self, features: np.ndarray) -> "Combiner":
        """The combiner for these rows' encoded `features` (rows, features). With fixed weights, it is this one."""
        return self

    def votes(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        """Add up the members' votes.

        Parameters
        ----------
        outputs : ndarray of shape (members, classes, rows)
        vote : str
            How the members' outputs are meant to be combined: see `metrics.votes`.

        Returns
        -------
        votes : float32 ndarray of shape (classes, rows)
        vote : str
            How those sums become probabilities or a number.
        total_weight : float
            What they are divided by, where `vote` calls for a mean.
        """
        ballots, vote = cast_ballots(outputs, vote, self.ballots)
        votes = np.zeros(ballots.shape[1:], np.float32)
        # A loop, since the rounding of a matrix product would make a row's vote depend on the rest of its batch.
        for member in np.flatnonzero(self.weights):
            votes += np.float32(self.weights[member]) * ballots[member]
        return votes, vote, float(self.weights.sum())

    def probabilities(self, outputs: np.ndarray, vote: Vote) -> np.ndarray:
        """(rows, classes) probabilities or, for a numeric target, (rows, 1) standardised predictions."""
        return probabilities(*self.votes(outputs, vote)).T

    def votes_to_score(self, outputs: np.ndarray, vote: Vote) -> SummedVotes:
        """Votes that give this combiner's `probabilities`, whichever of the two methods a subclass overrides."""
        if type(self).probabilities is Combiner.probabilities:
            return self.votes(outputs, vote)
        combined = np.ascontiguousarray(self.probabilities(outputs, vote).T, np.float32)
        read_as: Vote = "total" if vote in NUMERIC else "share"
        return combined, read_as, 1.0

    def narrowed(self, members: Members) -> tuple[Members, Self]:
        """The members whose weight is not 0, and a combiner for them. A user's class may read any, so it keeps all."""
        if not self.is_built_in:
            return members, self
        kept = np.flatnonzero(self.weights)
        return members.take(kept), replace(self, weights=self.weights[kept])

    def describe(self) -> str:
        """A phrase for a model's summary."""
        if not self.is_built_in:
            return f"your own: {self.kind}"
        shares = [f"{share:.3g}" for share in self.weights / self.weights.sum()]
        return f"a vote, with the weights {listed(shares)}"

    def content(self) -> dict[str, Any]:
        """What a model file holds of it. A user's own class is refused, since loading a file runs no code."""
        if not self.is_built_in:
            raise _cannot_be_stored(self.kind)
        return {"kind": self.kind} | vars(self)

    def record(self) -> dict[str, Any]:
        """What a study's result holds of it: the `content` or, of a user's own class, the name and the weights."""
        if not self.is_built_in:
            return {"kind": self.kind, "weights": self.weights}
        return self.content()

    @staticmethod
    def from_content(content: dict[str, Any]) -> "Combiner":
        """The combiner, of whichever built-in kind, that gave this `content`."""
        fields = dict(content)
        kind = fields.pop("kind")
        if kind not in COMBINERS:
            raise _cannot_be_stored(kind)
        return find(COMBINERS[kind])(**fields)


def _cannot_be_stored(kind: str) -> UserError:
    return UserError(
        f"The combiner {kind!r} is your own code, and a file holds only arrays, so it cannot be stored as a model. "
        "Fit an estimator with it and pickle that, or return a Choice of `weights` or a `stack` in its place."
    )
