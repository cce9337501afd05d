"""A generalist, and then specialists for the contexts in which the ensemble does worst.

A *context* is one entry of `vary`. An ensemble's value in a context is that of its best member there, since trial
episodes will find that member. Each specialist has a *niche*, of the contexts with the lowest values. It starts from
the member that is best there, and CMA-ES breeds it for its excess over the ensemble's values.
"""

import math
import sys
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Lt

from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import BaseSearch, Evaluated, Heuristic
from evoensemble.search.cma.layout import whitening_matrix
from evoensemble.search.cma.search import FIRST_STEPS, MOST_STEP_GROWTH, STEPS_GROWTH, Centre, StrategySearch
from evoensemble.search.evaluator import EpisodeEvaluation, EpisodeEvaluator
from evoensemble.storage.records import Content
from evoensemble.utils.cma import SMALLEST_POPULATION, Strategy
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import EPISODES, Settings

POPULATION_SHARE = 0.5
"""A specialist has this share of the generalist's candidates, since it has few steps and needs generations."""
WANTED_GENERATIONS = 40
"""Its candidates play more than the least only if it can still have this many."""
FIRST_STEP_SHARE = 0.6
LAST_STEP_SHARE = 0.3
"""The floor of its step size falls from the one to the other, as shares of the generalist's first step size."""
CENTRE_AVERAGING = 0.3
SHORTFALL_WEIGHT = 0.1
"""Falling short of the ensemble costs it nothing. It counts a little, to rank candidates that all fall short."""

ASSESSING_SHARE = 0.02
"""Of the budget, for measuring the finished members in every context."""
ASSESSING_GENERATION = 0
"""No generation has this number, so its episodes are apart from all others."""


@dataclass(frozen=True, kw_only=True)
class SpecialistSettings:
    """Specialists for the entries of `vary`, `search: specialists`."""

    specialists: Annotated[int, Ge(1)] = 7
    """How many join the generalist, up to one for each entry of `vary`."""
    generalist_share: Annotated[float, Gt(0), Lt(1)] = 0.5
    """The share of `steps` that the generalist takes."""


class NicheEvaluation:
    """An evaluation that also has `gains`. `to_beat` (contexts,) is the ensemble's value on the same episodes."""

    def __init__(self, evaluation: EpisodeEvaluation, to_beat: np.ndarray | None) -> None:
        self._evaluation = evaluation
        self._to_beat = to_beat

    def __len__(self) -> int:
        return len(self._evaluation)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._evaluation, name)

    def gains(self) -> np.ndarray:
        """(members,) the mean excess over the ensemble. While that is empty, a member's own fitness."""
        if self._to_beat is None:
            return self._evaluation.own()
        excess = self._evaluation.by_context() - self._to_beat
        return np.maximum(excess, SHORTFALL_WEIGHT * excess).mean(axis=1)


class SpecialistSearch(BaseSearch):
    """Its pool is the generalist, and then the specialists in the order in which they were bred.

    Attributes
    ----------
    origin : Centre or None
        The best end of the generalist's runs so far. All members have its layout and its whitening.
    vectors : ndarray of shape (members, weights)
        Of the finished members.
    values : ndarray of shape (members, contexts)
        Their mean shaped returns.
    turns : ndarray of shape (contexts,)
        How many specialists each context has had.
    strategy : Strategy or None
        That of the specialist which is being bred.
    """

    genome = "neat"
    needs = (EPISODES,)
    reads: ClassVar[tuple[type, ...]] = (*StrategySearch.reads, SpecialistSettings)
    task: EpisodeEvaluator

    def __init__(self, task: EpisodeEvaluator, settings: Settings, seed: int, start: None = None) -> None:
        super().__init__(task, settings, seed)
        own = settings.of(SpecialistSettings)
        self.generalist = StrategySearch(task, settings, seed, share=own.generalist_share)
        self.wanted = min(own.specialists, task.contexts)
        self.population = max(SMALLEST_POPULATION, round(POPULATION_SHARE * settings.population))
        self.origin: Centre | None = None
        self.vectors = np.empty((0, 0))
        self.values = np.empty((0, task.contexts))
        self.turns = np.zeros(task.contexts, np.int64)
        self.strategy: Strategy | None = None
        self.mean_centre = np.empty(0)
        self.niche = np.empty(0, np.int64)
        self.start = 0.0
        self.end = 0.0

    def _policies(self, vectors: np.ndarray) -> NeatMembers:
        assert self.origin
        layout = self.generalist.runs[self.origin.restarts].layout
        return layout.members(vectors, whitening_matrix(self.origin.moments))

    def _play(self, members: Members, generation: int, contexts: np.ndarray, steps: float) -> EpisodeEvaluation:
        """For about that many steps in each context. Episodes are cut short only where the generalist's were."""
        steps = min(max(steps, FIRST_STEPS), FIRST_STEPS * STEPS_GROWTH)
        is_whole = self.generalist.plays_whole_episodes
        length = max(self.generalist.usual_length, FIRST_STEPS) if is_whole else steps
        return self.task.evaluate(
            members,
            generation,
            steps=sys.maxsize if is_whole else int(steps),
            times=len(contexts) * max(1, int(steps / length)),
            contexts=contexts.tolist(),
        )

    def _assess(self, policy: NeatMembers) -> np.ndarray:
        """(1, contexts) its values, on the episodes that all finished members play."""
        assessments = (len(self.generalist.runs) + self.wanted) * self.task.contexts
        steps = ASSESSING_SHARE * self.task.budget.limit / assessments
        return self._play(policy, ASSESSING_GENERATION, np.arange(self.task.contexts), steps).by_context()

    def ask(self, generation: int) -> NeatMembers:
        """Draw the generation's candidates."""
        if self.strategy is None:
            return self.generalist.ask(generation)
        self.candidates = self.strategy.ask(stream(self.seed, "candidates", generation))
        return self._policies(self.candidates)

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        """The generalist's candidates play all contexts in turn, and a specialist's play its niche."""

        def fitness_of(evaluation: Any, number: int, to_beat: np.ndarray | None = None) -> np.ndarray:
            with_gains: Any = NicheEvaluation(evaluation, to_beat)
            return heuristic(with_gains, number)

        if self.strategy is None:
            return self.generalist.evaluate(members, generation, fitness_of)
        steps = (self.end - self.start) / (WANTED_GENERATIONS * self.population * len(self.niche))
        leaders = self._policies(self.vectors[np.unique(self.values[:, self.niche].argmax(axis=0))])
        to_beat = self._play(leaders, generation, self.niche, steps).by_context().max(axis=0)
        evaluation = self._play(members, generation, self.niche, steps)
        return Evaluated(fitness_of(evaluation, generation, to_beat), evaluation.record())

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """Update the strategy, and move on to the next member once this one's steps are used up."""
        if self.strategy is None:
            return self._tell_generalist(fitness) | {"specialist": 0}

        record = {"specialist": float(len(self.vectors))}
        progress = min(1.0, (self.task.budget.used - self.start) / max(1.0, self.end - self.start))
        first_step = self.generalist.first_step_size
        floor = FIRST_STEP_SHARE + progress * (LAST_STEP_SHARE - FIRST_STEP_SHARE)
        self.strategy.tell(self.candidates, fitness)
        self.strategy.hold_step(floor * first_step, MOST_STEP_GROWTH * first_step)
        self.mean_centre = self.mean_centre + CENTRE_AVERAGING * (self.strategy.mean - self.mean_centre)
        if progress == 1 and len(self.vectors) < self.wanted:  # the last goes on until the run ends
            self._finish_specialist()
            self._begin_specialist()
        return record

    def _tell_generalist(self, fitness: np.ndarray) -> dict[str, float]:
        record = self.generalist.tell(fitness)
        if ended := self.generalist.ended:
            layout = self.generalist.runs[ended.restarts].layout
            values = self._assess(layout.members(ended.vector[None], whitening_matrix(ended.moments)))
            if self.origin is None or values.mean() >= self.values.mean():
                self.origin = ended
                self.vectors = ended.vector[None]
                self.values = values
            if ended.restarts == len(self.generalist.runs) - 1:
                self._begin_specialist()
        return record

    def _begin_specialist(self) -> None:
        """Contexts that have had a specialist come last, or one that is simply hard would take them all."""
        neediest_first = np.lexsort((self.values.max(axis=0), self.turns))
        self.niche = neediest_first[: math.ceil(self.task.contexts / self.wanted)]
        self.mean_centre = self.vectors[self.values[:, self.niche].mean(axis=1).argmax()]
        self.strategy = self._new_strategy()
        still_to_breed = self.wanted + 1 - len(self.vectors)
        self.start = self.task.budget.used
        self.end = self.start + self.task.budget.left / still_to_breed

    def _new_strategy(self) -> Strategy:
        return Strategy(self.mean_centre, FIRST_STEP_SHARE * self.generalist.first_step_size, self.population)

    def _finish_specialist(self) -> None:
        """A niche may hold contexts that no one policy suits. Those that it has not won keep their turn."""
        values = self._assess(self._policies(self.mean_centre[None]))
        is_won = values[0, self.niche] > self.values[:, self.niche].max(axis=0)
        self.turns[self.niche[is_won] if is_won.any() else self.niche] += 1
        self.vectors = np.vstack([self.vectors, self.mean_centre])
        self.values = np.vstack([self.values, values])

    def result(self) -> NeatMembers:
        """If the run has ended before any specialist, the generalist's snapshots."""
        if self.strategy is None:
            return self.generalist.result()
        return self._policies(np.vstack([self.vectors, self.mean_centre]))

    def get_state(self) -> Content:
        plain = ("vectors", "values", "turns", "mean_centre", "niche", "start", "end")
        return {
            "generalist": self.generalist.get_state(),
            "origin": self.origin._asdict() if self.origin else None,
            "strategy": self.strategy.state() if self.strategy else None,
            "plain": {name: getattr(self, name) for name in plain},
        }

    def set_state(self, state: Content) -> None:
        self.generalist.set_state(state["generalist"])
        vars(self).update(state["plain"])
        self.origin = Centre(**state["origin"]) if state["origin"] else None
        if state["strategy"]:
            self.strategy = self._new_strategy()
            self.strategy.restore(state["strategy"])

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        return 1 + settings.of(SpecialistSettings).specialists
