"""CMA-ES (Hansen and Ostermeier, 2001) over a policy's weights, in runs that are planned from the budget of steps.

The first run is linear. A budget with room for more restarts with a hidden layer, and with ever more
candidates. Within a run, candidates play ever more: at first a little ranks them well enough, and at the end only
many episodes can tell which of them fails rarely.
"""

import sys
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from annotated_types import Ge, Gt

from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import BaseSearch, Evaluated, Heuristic
from evoensemble.search.cma.layout import PolicyLayout, whitening_matrix
from evoensemble.search.evaluator import EpisodeEvaluator
from evoensemble.search.settings import MemorySettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.cma import Strategy
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import EPISODES, Settings

# The runs.
STEPS_PER_WEIGHT = 100_000
"""What the first run is given, if the budget allows."""
RESTART_GROWTH = 1.25
"""Each restart multiplies the candidates, and the steps for each weight, by this."""
MOST_RESTART_GROWTH = 4.0

# How much a candidate plays.
FIRST_STEPS = 200
"""In a run's first generation."""
STEPS_GROWTH = 12
"""It plays this many times as much in the run's last generation."""
STEPS_GROWTH_EXPONENT = 1.5
"""Above 1, most of that growth comes late in the run."""
LENGTH_AVERAGING = 0.2
"""The weight of the latest generation in the running mean of the episodes' length."""

# The bounds on the step size.
FLOOR_DECAY = 0.8
"""The floor begins at the first step size, and loses this share of it in the course of a run."""
FLAT_REWARD_GROWTH = 1.5
"""What the step size is multiplied by when all candidates get the same fitness."""
MOST_STEP_GROWTH = 100
"""The ceiling, as a multiple of the first step size."""

CENTRE_AVERAGING = 0.15
"""The pool takes a running mean of the strategy's centre, which has less of the latest episodes' noise."""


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
        """Messages for the other settings that this search cannot work with."""
        if getattr(others, "steps", None):
            return []
        return ["steps: search: cma plans its runs from this budget. Set it."]


class Run(NamedTuple):
    """One run of CMA-ES, from a fresh start."""

    layout: PolicyLayout
    population: int
    start: float
    """The steps of the whole budget that are used up when it begins."""
    end: float
    """And when it ends."""


class Centre(NamedTuple):
    """Where a run ended."""

    restarts: int
    """The run's position."""
    vector: np.ndarray
    moments: np.ndarray
    """Of the inputs so far, which give its whitening."""


class StrategySearch(BaseSearch):
    """CMA-ES with restarts. Its pool holds running means of the centre, and none of the candidates.

    It plans its runs for a `share` of the budget. `ended` is the `Centre` of a run that the last `tell` ended, or None.
    """

    genome = "neat"
    needs = (EPISODES,)
    reads: ClassVar[tuple[type, ...]] = (RunSettings, StrategySettings, MemorySettings)
    task: EpisodeEvaluator

    def __init__(
        self, task: EpisodeEvaluator, settings: Settings, seed: int, start: None = None, share: float = 1.0
    ) -> None:
        super().__init__(task, settings, seed)
        self.settings = settings.of(StrategySettings)
        self.runs = self._plan_runs(
            limit=share * task.budget.limit,
            population=settings.of(RunSettings).population,
            recurrent=settings.of(MemorySettings).recurrent,
        )
        # An output sums over the bias and the inputs, so its noise is that of a weight times the root of their number.
        self.first_step_size = self.settings.step_size / np.sqrt(1 + task.inputs)
        self.moments = np.eye(1 + task.inputs)  # the task's own scaling, which counts as one observation
        self.kept: list[NeatMembers] = []
        self.ended: Centre | None = None
        self._begin_run(restarts=0)

    def _plan_runs(self, limit: float, population: int, recurrent: bool) -> list[Run]:
        runs: list[Run] = []
        start = 0.0
        while start < limit:
            layout = PolicyLayout(
                inputs=self.task.inputs,
                outputs=self.task.outputs,
                hidden=self.settings.hidden_nodes if runs or recurrent else 0,
                is_continuous=self.task.is_continuous,
                recurrent=recurrent,
            )
            growth = min(MOST_RESTART_GROWTH, RESTART_GROWTH ** len(runs))
            steps = STEPS_PER_WEIGHT * len(layout) * growth
            has_room_for_another = start + 2 * steps <= limit
            end = start + steps if has_room_for_another else limit
            runs.append(Run(layout=layout, population=round(population * growth), start=start, end=end))
            start = end
        return runs

    def _begin_run(self, restarts: int) -> None:
        self.restarts = restarts
        self.run = self.runs[restarts]
        self.mean_centre = self.run.layout.initial_vector(stream(self.seed, "start", restarts))
        self.strategy = Strategy(self.mean_centre, self.first_step_size, self.run.population)
        self.usual_length = float(FIRST_STEPS)
        self.plays_whole_episodes = False

    @property
    def progress(self) -> float:
        """How much of this run's steps are used up, from 0 to 1."""
        return min(1.0, (self.task.budget.used - self.run.start) / (self.run.end - self.run.start))

    def _policies(self, vectors: np.ndarray) -> NeatMembers:
        return self.run.layout.members(vectors, whitening_matrix(self.moments))

    def _centre_policy(self) -> NeatMembers:
        return self._policies(self.mean_centre[None])

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        """Unlike other searches, this one decides how much its candidates play."""
        steps = FIRST_STEPS * STEPS_GROWTH ** (self.progress**STEPS_GROWTH_EXPONENT)
        usual_episodes = int(steps / max(self.usual_length, FIRST_STEPS))
        # A search that meets one context at a time chases each in turn, so short episodes cover as many as they can.
        contexts = min(self.task.contexts, int(steps / self.usual_length))
        evaluation = self.task.evaluate(
            members,
            generation,
            steps=sys.maxsize if self.plays_whole_episodes else int(steps),
            times=max(1, usual_episodes, contexts),
        )
        fitness = heuristic(evaluation, generation)

        lengths = evaluation.lengths()
        if lengths.size:
            self.usual_length += LENGTH_AVERAGING * (lengths.mean() - self.usual_length)
            # Where an episode can end, how it ends is what counts, and a cut would reward putting that off.
            if lengths.min() < int(steps):
                self.plays_whole_episodes = True
        self.moments = self.moments + evaluation.moments()
        return Evaluated(fitness, evaluation.record())

    def ask(self, generation: int) -> NeatMembers:
        """Draw the generation's candidates."""
        self.candidates = self.strategy.ask(stream(self.seed, "candidates", generation))
        return self._policies(self.candidates)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """Update the strategy from `fitness` (candidates,), and restart if the run's steps are used up."""
        self.strategy.tell(self.candidates, fitness)
        self._bound_step_size(is_flat=not np.ptp(fitness))
        self.mean_centre = self.mean_centre + CENTRE_AVERAGING * (self.strategy.mean - self.mean_centre)
        record = {
            "restarts": self.restarts,
            "step_size": self.strategy.step / self.first_step_size * self.settings.step_size,  # in the setting's units
        }

        self.ended = Centre(self.restarts, self.mean_centre, self.moments) if self.progress == 1 else None
        if self.run is self.runs[-1]:
            kept_from_this_run = len(self.kept) - self.restarts
            due = self.progress**2 * self.settings.kept_policies  # the square keeps more from late in the run
            if due >= kept_from_this_run + 1:
                self.kept.append(self._centre_policy())
        elif self.ended:
            self.kept.append(self._centre_policy())
            self._begin_run(self.restarts + 1)
        return record

    def _bound_step_size(self, is_flat: bool) -> None:
        """Noise would shrink the step long before the policy is good, and a flat reward calls for a longer one."""
        if is_flat:
            floor = FLAT_REWARD_GROWTH * self.strategy.step
        else:
            floor = self.first_step_size * (1 - FLOOR_DECAY * self.progress)
        self.strategy.hold_step(floor, MOST_STEP_GROWTH * self.first_step_size)

    def result(self) -> NeatMembers:
        """The kept policies, from the latest to the earliest."""
        pool = self._centre_policy()  # it counts as the last of this run's `kept_policies`
        for policy in reversed(self.kept[: self.restarts + self.settings.kept_policies - 1]):
            pool = pool.join(policy)
        return pool

    def get_state(self) -> Content:
        return {
            "plain": {
                "number": self.restarts,
                "moments": self.moments,
                "average": self.mean_centre,
                "usual_length": self.usual_length,
                "plays_whole": self.plays_whole_episodes,
            },
            "strategy": self.strategy.state(),
            "kept": [policy.content() for policy in self.kept],
        }

    def set_state(self, state: Content) -> None:
        plain = state["plain"]
        self._begin_run(restarts=plain["number"])
        self.moments = plain["moments"]
        self.mean_centre = plain["average"]
        self.usual_length = plain["usual_length"]
        self.plays_whole_episodes = plain["plays_whole"]
        self.strategy.restore(state["strategy"])
        self.kept = [NeatMembers.from_content(content) for content in state["kept"]]

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        return settings.of(StrategySettings).kept_policies
