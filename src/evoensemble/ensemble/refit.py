"""From a selected ensemble to the members of a model: the unused ones are dropped, and the rest train on all rows."""

from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from evoensemble.data.rows import Rows
from evoensemble.ensemble.combiners.vote import Combiner
from evoensemble.ensemble.selection.run import Algorithm, SelectedEnsemble
from evoensemble.members.base import Members
from evoensemble.utils.seeds import stream


@runtime_checkable
class Refittable(Protocol):
    """Members that can be trained further once they have been selected."""

    def refitted(self, rows: Rows, rng: np.random.Generator, threads: int = 1) -> Members:
        """The same members in the same order, trained on `rows`."""


@runtime_checkable
class JointlyRefittable(Protocol):
    """Members that are trained further together, as parts of one sum."""

    def refitted_as_sum(self, weights: np.ndarray, rows: Rows, rng: np.random.Generator) -> Members:
        """The same members in the same order, after their sum under `weights` (members,) is trained on `rows`."""


class FinalEnsemble(NamedTuple):
    """A selected ensemble without the members that it leaves out, and after any refit.

    Attributes
    ----------
    algorithm : Algorithm
    selected : SelectedEnsemble
        What the algorithm selected from the whole pool.
    chosen : Members
        The members that it uses, as they were in the pool.
    final : Members
        The same members after their refit. Without one, this is the very object `chosen`.
    combiner : Combiner
        For `chosen` or `final`, and not for the whole pool.
    """

    algorithm: Algorithm
    selected: SelectedEnsemble
    chosen: Members
    final: Members
    combiner: Combiner

    @classmethod
    def of(
        cls, algorithm: Algorithm, selected: SelectedEnsemble, pool: Members, rows: Rows, seed: int, threads: int
    ) -> Self:
        """Take the ensemble's members from the `pool`, and refit them on `rows`: all but the test rows."""
        assert selected.combiner
        chosen, combiner = selected.combiner.narrowed(pool)
        rng = stream(seed, "refit")
        if not algorithm.refit or not isinstance(chosen, Refittable):
            final = chosen
        elif isinstance(chosen, JointlyRefittable):
            # A stack or a gate was fitted to the members' outputs as they are.
            is_weighted_sum = combiner.kind in ("vote", "calibrated")
            final = chosen.refitted_as_sum(combiner.weights, rows, rng) if is_weighted_sum else chosen
        else:
            final = chosen.refitted(rows, rng, threads)
        return cls(algorithm=algorithm, selected=selected, chosen=chosen, final=final, combiner=combiner)
