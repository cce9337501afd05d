"""What the loop and the planner may ask of a search beyond its protocol, each with a default."""

import math
import time
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from evoensemble.members.base import Members
from evoensemble.search.evaluator import Evaluation, Evaluator
from evoensemble.search.protocol import Search
from evoensemble.utils.catalogue import ADAPT_USER_SEARCH
from evoensemble.utils.costs import Size
from evoensemble.utils.plugins import Reference, find
from evoensemble.utils.settings import Settings

BYTES_PER_WEIGHT = 4

Progress = Callable[[int, int], None]
"""Called after each generation with the number finished and the total."""
Heuristic = Callable[[Evaluation, int], np.ndarray]
"""Gives the fitness (members,) from a generation's evaluation and its number."""


class Evaluated(NamedTuple):
    fitness: np.ndarray
    """(members,), higher being better."""
    record: dict[str, float]
    """The task's columns of the history."""


class BaseSearch(Search):
    """A search with the optional extras. Ours inherit from it, and `search_class` wraps a user's in it.

    Parameters
    ----------
    task : Evaluator
    settings : Settings
        Flat, as a config gives them. A search takes the dataclasses that it `reads` from them.
    seed : int
    start : Members, optional
        A first generation from elsewhere.
    """

    genome: ClassVar[str]
    """The kind of members that it makes."""
    reads: ClassVar[tuple[type, ...]]
    """The dataclasses of its settings."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What the task must offer, such as labelled rows."""
    sees_all_rows: ClassVar[bool] = False
    """Whether its members train on all of a task's rows, so that it has no `held_out` ones to give."""
    grows_ensemble: ClassVar[bool] = False
    """Whether its pool is one ensemble, in the order of joining, whose members' outputs add up to the prediction."""
    ensemble_size: ClassVar[int | None] = None
    """If its pool is whole ensembles, one after another, the size of each. Only `evolved_team` then selects from it."""
    code: ClassVar[tuple[str, ...]] = ()
    """The import paths of what it runs without importing. An edit to one of them reruns its jobs."""

    held_out: np.ndarray | None = None
    """Positions of the training rows that no gradient saw. They stand in for validation rows where there are none."""
    deadline = math.inf
    """On the monotonic clock. Once it has passed, a search does no more than it must to have some members."""

    def __init__(self, task: Evaluator, settings: Settings, seed: int, start: Members | None = None) -> None:
        self.task = task
        self.seed = seed

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def plan(self, last: int) -> bool:
        """Take the number of the last generation, and say whether the course of the run depends on it.

        If it does not, a longer run can carry on from the checkpoint of a shorter one.
        """
        return False

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        """Give the members their fitness. The loop calls this between `ask` and `tell`."""
        evaluation = self.task.evaluate(members, generation)
        fitness = heuristic(evaluation, generation)
        return Evaluated(fitness, evaluation.record())

    def snapshots(self, populations: dict[int, Members]) -> dict[int, Members]:
        """What learning curves are drawn from, given the `populations` that were kept, by generation."""
        return populations

    @classmethod
    def mistakes(cls, settings: Settings, offers: Collection[str]) -> list[str]:
        """What is wrong with its settings for a task that `offers` these, each as "key: message"."""
        return []

    @classmethod
    def plugin_code(cls, settings: Settings) -> list[str]:
        """The import paths of the user's code that `settings` name. An edit to one of them reruns its jobs."""
        return []

    @classmethod
    def generations(cls, settings: Settings) -> int:
        """The number of generations to run, with `effort` applied."""
        return max(1, round(settings.generations * settings.effort))

    @classmethod
    def share_to_spare(cls, settings: Settings) -> float:
        """The fraction of the training rows to keep from it, to stand in for validation rows where there are none."""
        return 0.0

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        """About how many members it ends with."""
        return settings.population

    @classmethod
    def evaluated_per_generation(cls, settings: Settings) -> int:
        """About how many members `ask` returns."""
        return settings.population

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        """Rough estimates: of a generation's work beyond its evaluation, and of refitting an ensemble."""
        return 0.0, 0.0

    @classmethod
    def step_seconds(cls, settings: Settings, size: Size) -> float:
        """What a member's growth adds to each step of an episode, on average over a run."""
        return 0.0

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        """An estimate of the bytes that one population takes on disk."""
        return BYTES_PER_WEIGHT * settings.population * size.features * size.outputs


def search_class(reference: Reference) -> type[BaseSearch]:
    """The class that an import path or a user's class stands for, with all the extras."""
    found = find(reference)
    if isinstance(found, type) and issubclass(found, BaseSearch):
        return found
    return _adapted(found, reference)


@cache
def _adapted(user_class: Any, reference: Reference) -> type[BaseSearch]:
    # Found by name, so that our own searches' jobs neither load the adapter nor rerun when it changes.
    return find(ADAPT_USER_SEARCH)(user_class, reference)
