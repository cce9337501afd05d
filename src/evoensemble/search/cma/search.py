"""CMA-ES over a policy's weights, in runs that are planned from the budget of steps.

The first run is linear. A budget with room for more restarts with a hidden layer, and with ever more
candidates. Within a run, candidates play ever more: at first a little ranks them well enough, and at the end only
many episodes can tell which of them fails rarely.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from annotated_types import Ge, Gt

from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import EpisodeTask, Evaluated, Evolved, Judge, Search, Task
from evoensemble.search.cma.layout import Layout, normaliser
from evoensemble.search.settings import MemorySettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.cma import Strategy
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import EPISODES, Settings

STEPS_PER_WEIGHT = 100_000
"""What a run is given, if the budget allows."""
FIRST_STEPS, GROWTH = 200, 12
"""A candidate plays this many steps in a run's first generation, and this many times more in its last."""
AVERAGING = 0.15
"""The pool takes a running mean of the strategy's centre, which has less of the latest episodes' luck."""


@dataclass(frozen=True, kw_only=True)
class StrategySettings:
    """The evolution strategy, `search: cma`."""

    step_size: Annotated[float, Gt(0)] = 0.3
    """How far the first candidates' outputs stray from their centre's. It adapts, but shrinks only slowly."""
    hidden_nodes: Annotated[int, Ge(1)] = 8
    """The hidden layer that stands beside the linear path after a restart, or from the start if `recurrent`."""
    kept_policies: Annotated[int, Ge(1)] = 8
    """How many policies the pool takes from across the last run. Each earlier run gives its final one."""

    def conflicts(self, others: Settings) -> list[str]:
        return ["steps: search: cma plans its runs from this budget. Set it."] * (not getattr(others, "steps", None))


class Run(NamedTuple):
    layout: Layout
    population: int
    start: float
    end: float
    """Both are in steps of the whole budget."""


class StrategySearch(Search):
    genome, needs = "neat", (EPISODES,)
    reads: ClassVar[tuple[type, ...]] = (RunSettings, StrategySettings, MemorySettings)
    task: EpisodeTask

    def __init__(self, task: Task, settings: Settings, seed: int, start: None = None) -> None:
        super().__init__(task, settings, seed)
        self.settings = settings.of(StrategySettings)
        self.runs = self._plan_runs(settings.of(RunSettings).population, settings.of(MemorySettings).recurrent)
        self.moments = np.eye(task.inputs + 1)  # the task's own scaling, which counts as one observation
        self.kept: list[NeatMembers] = []
        self._begin(0)

    def _plan_runs(self, population: int, recurrent: bool) -> list[Run]:
        task, runs, start = self.task, list[Run](), 0.0
        while start < task.budget.limit:
            hidden = self.settings.hidden_nodes if runs or recurrent else 0
            layout = Layout(task.inputs, task.outputs, hidden, task.is_continuous, recurrent)
            growth = min(4.0, 1.25 ** len(runs))
            steps = STEPS_PER_WEIGHT * len(layout) * growth
            end = start + steps if start + 2 * steps <= task.budget.limit else task.budget.limit
            runs.append(Run(layout, round(population * growth), start, end))
            start = end
        return runs

    def _begin(self, number: int) -> None:
        self.number, self.run = number, self.runs[number]
        self.first_step = self.settings.step_size / np.sqrt(self.task.inputs + 1)
        self.average = self.run.layout.start(stream(self.seed, "start", number))
        self.strategy = Strategy(self.average, self.first_step, self.run.population)
        self.usual_length, self.plays_whole = float(FIRST_STEPS), False

    @property
    def progress(self) -> float:
        """Through this run, from 0 to 1."""
        return min(1.0, (self.task.budget.used - self.run.start) / (self.run.end - self.run.start))

    def _policies(self, vectors: np.ndarray) -> NeatMembers:
        return self.run.layout.members(vectors, normaliser(self.moments))

    def ask(self, generation: int) -> NeatMembers:
        self.asked = self.strategy.ask(stream(self.seed, "candidates", generation))
        return self._policies(self.asked)

    def advance(self, generation: int, fitness: Callable[[Judge, int], np.ndarray]) -> Evaluated:
        members, steps = self.ask(generation), FIRST_STEPS * GROWTH ** (self.progress**1.5)
        times = max(1, int(steps / max(self.usual_length, FIRST_STEPS)))
        judge = self.task.judge(members, generation, sys.maxsize if self.plays_whole else int(steps), times)
        values = fitness(judge, generation)
        if (lengths := judge.lengths()).size:
            self.usual_length += 0.2 * (lengths.mean() - self.usual_length)
            # Where an episode can end, how it ends is what counts, and a cut would reward putting that off.
            self.plays_whole |= bool(lengths.min() < int(steps))
        self.moments = self.moments + judge.moments()
        return Evaluated(members, values, self.tell(values) | judge.record())

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        self.strategy.tell(self.asked, fitness)
        # Noise shrinks the step long before the policy is good, and a reward that is flat calls for a longer one.
        least = 1.5 * self.strategy.step if not np.ptp(fitness) else self.first_step * (1 - 0.8 * self.progress)
        self.strategy.hold_step(least, 100 * self.first_step)
        self.average = self.average + AVERAGING * (self.strategy.mean - self.average)
        record = {"restarts": self.number, "step_size": self.strategy.step / self.first_step * self.settings.step_size}
        if self.run is not self.runs[-1]:
            if self.progress == 1:
                self.kept.append(self._policies(self.average[None]))
                self._begin(self.number + 1)
        elif self.progress**2 * self.settings.kept_policies >= len(self.kept) - self.number + 1:  # more from late on
            self.kept.append(self._policies(self.average[None]))
        return record

    def finish(self, evolved: Evolved) -> Evolved:
        earlier = self.kept[: self.number + self.settings.kept_policies - 1]
        return replace(evolved, members=reduce(NeatMembers.join, earlier[::-1], self._policies(self.average[None])))

    def state(self) -> Content:
        plain = {name: getattr(self, name) for name in ("number", "moments", "average", "usual_length", "plays_whole")}
        return {"plain": plain, "strategy": self.strategy.state(), "kept": [one.content() for one in self.kept]}

    def restore(self, state: Content) -> None:
        self._begin(state["plain"]["number"])
        vars(self).update(state["plain"])
        self.strategy.restore(state["strategy"])
        self.kept = list(map(NeatMembers.from_content, state["kept"]))

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        return settings.of(StrategySettings).kept_policies
