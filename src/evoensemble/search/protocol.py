"""What any search has: ours, and a user's own."""

from abc import abstractmethod
from typing import Any, Protocol

import numpy as np

from evoensemble.members.base import Members


class Search(Protocol):
    """A kind of evolution. Each generation it is asked for members, and then told their fitness.

    A class needs these five methods, and need not inherit from this one. Its constructor takes any of the arguments
    below, by name. Its other arguments are its settings, which a config gives beside `search`.

    Parameters
    ----------
    inputs, outputs : int
        Of a member. There is an output for each class or action, or one for a numeric target.
    population, generations : int
        As the config gives them, with `effort` applied to `generations`.
    rng : numpy.random.Generator
        Checkpoints keep its state, so it need not be in `get_state`.
    seed : int
    X : ndarray of shape (rows, inputs)
        The training rows, encoded and scaled as members read them. A control task has none.
    y : ndarray of shape (rows,)
        The positions of their classes, or the standardised target.
    sample_weight : ndarray of shape (rows,)
        Their weights, which sum to 1.
    neat : NeatOperators
        Makes, mutates and crosses NEAT networks, as the config's settings say.
    settings : a dataclass of your own
        Name it in the annotation. Its fields are then settings too.
    """

    @abstractmethod
    def ask(self, generation: int) -> Members:
        """The members to evaluate in `generation`, which counts from 1."""

    @abstractmethod
    def tell(self, fitness: np.ndarray) -> dict[str, float] | None:
        """Take their `fitness` (members,), higher being better. Any numbers returned become columns of the history.

        If it has a second argument that is named `behaviour`, that is given `Generation.behaviour`.
        """

    def result(self) -> Members | None:
        """The pool that an ensemble is selected from. None stands for the last generation."""

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """All that later generations and the result depend on, for a checkpoint. It is called after `tell`."""

    @abstractmethod
    def set_state(self, state: dict[str, Any]) -> None:
        """Carry on from what `get_state` gave. It is called on a new instance, before any `ask`."""
