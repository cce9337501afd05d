"""The evolution of whole ensembles, or teams, after Soule and Komireddy's orthogonal evolution of teams (OET, 2007).

The population is a grid, in which a row is a team and a column is an island. Each step chooses two parents in each
column by tournament, crosses them, and puts the children in the places of two losers. The four methods differ in
whether a tournament compares whole teams or single members:

    method   parents   losers
    island   members   members
    oet1     members   teams
    oet2     teams     members
    team     teams     teams
"""

import numpy as np

from evoensemble.members.base import Members
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import BaseSearch, Evaluated, Heuristic
from evoensemble.search.evaluator import Evaluator
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.costs import generation_seconds
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import MemorySettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings

TEAM_SIZE = 5
TOURNAMENT_SIZE = 3
CHILDREN = 2
"""The children that one step makes in each column."""
NETWORKS_PER_STEP = CHILDREN * TEAM_SIZE
SECONDS_PER_STEP = 8e-4
COST_OF_REEVALUATING = 4
"""How many times longer a generation takes if each team that gets a child is evaluated again."""


class Island(BaseSearch):
    """Only single members compete. The three other methods inherit from this one, and change who competes.

    A generation is as many steps as make `population` new networks, so that it costs what one of NEAT's does. Its
    members come row by row, as `evolved_team` reads them.
    """

    genome = "neat"
    reads = (RunSettings, BreedingSettings, GradientSettings, MemorySettings)
    ensemble_size = TEAM_SIZE
    sees_all_rows = True
    parents_by_team = False
    losers_by_team = False

    def __init__(self, task: Evaluator, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        super().__init__(task, settings, seed)
        self.breeder = Breeder(task, settings, start)
        self.population = settings.of(RunSettings).population
        teams = max(CHILDREN + 1, self.population // TEAM_SIZE)
        self.grid = np.arange(teams * TEAM_SIZE).reshape(teams, TEAM_SIZE)
        self.members = self.breeder.first(self.grid.size, stream(seed, "first"))
        self.member_fitness = np.zeros(self.grid.shape)
        self.team_fitness = np.zeros(teams)

    def ask(self, generation: int) -> NeatMembers:
        if generation == 1:
            evaluation = self.task.evaluate(self.members, generation)
            self.member_fitness = evaluation.own().reshape(self.grid.shape)
            self.team_fitness = evaluation.teams(self.grid)
        rng = stream(self.seed, "breed", generation)
        for _ in range(self._steps_by(generation - 1), self._steps_by(generation)):
            self._step(generation, rng)
        return self.members

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        """Each step has evaluated its own children, so there is no heuristic."""
        return Evaluated(self.member_fitness.ravel(), {})

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        return self.members.sizes()

    def get_state(self) -> Content:
        return {"members": self.members.content(), "own": self.member_fitness, "together": self.team_fitness}

    def set_state(self, state: Content) -> None:
        self.members = NeatMembers.from_content(state["members"])
        self.member_fitness = state["own"]
        self.team_fitness = state["together"]

    def _steps_by(self, generation: int) -> int:
        """The steps that have been taken by the end of a generation. The first grid counts among the networks made."""
        return max(0, generation * self.population - self.grid.size) // NETWORKS_PER_STEP

    def _step(self, generation: int, rng: np.random.Generator) -> None:
        """Cross two parent teams position by position. Each child has the structure of one parent."""
        parents = self._tournaments(self._fitness(self.parents_by_team), rng)
        pairs = np.column_stack([parents.ravel(), parents[::-1].ravel()])
        children = self.breeder.children(self.members, pairs, rng)

        losers = self._tournaments(-self._fitness(self.losers_by_team), rng).ravel()
        kept = self.grid.flatten()
        kept[losers] = self.grid.size + np.arange(len(losers))
        self.members = self.members.join(children).take(kept)

        evaluation = self.task.evaluate(children, generation)
        np.put(self.member_fitness, losers, evaluation.own())
        if self.losers_by_team:  # the children are whole teams
            rows = losers[::TEAM_SIZE] // TEAM_SIZE
            self.team_fitness[rows] = evaluation.teams(self.grid[:CHILDREN])
        elif self.parents_by_team:
            rows = np.unique(losers // TEAM_SIZE)
            changed = self.members.take(self.grid[rows].ravel())
            self.team_fitness[rows] = self.task.evaluate(changed, generation).teams(self.grid[: len(rows)])

    def _fitness(self, by_team: bool) -> np.ndarray:
        return self.team_fitness[:, None] if by_team else self.member_fitness

    def _tournaments(self, fitness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(CHILDREN, TEAM_SIZE) the winners' positions, in distinct rows of each column.

        `fitness` is (teams, TEAM_SIZE), or (teams, 1) for one tournament that all columns follow.
        """
        teams, columns = fitness.shape
        shuffled = rng.random(fitness.shape).argsort(axis=0)
        size = min(TOURNAMENT_SIZE, teams // CHILDREN)
        if size == 1:  # too few rows for separate tournaments
            rows = np.argsort(-fitness, axis=0, kind="stable")[:CHILDREN]
        else:
            entrants = shuffled[: CHILDREN * size].reshape(CHILDREN, size, columns)
            winners = fitness[entrants, np.arange(columns)].argmax(axis=1)
            rows = entrants[np.arange(CHILDREN)[:, None], winners, np.arange(columns)]
        return rows * TEAM_SIZE + np.arange(TEAM_SIZE)

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        seconds = generation_seconds(settings, size, cls.generations(settings) // 2)
        if cls.parents_by_team and not cls.losers_by_team:
            seconds *= COST_OF_REEVALUATING
        steps = settings.population / NETWORKS_PER_STEP
        return seconds + SECONDS_PER_STEP * steps, 0.0


class Oet1(Island):
    """The best members make new teams, which replace the worst teams."""

    losers_by_team = True


class Oet2(Island):
    """The best teams make new members, which replace the worst members."""

    parents_by_team = True


class Team(Island):
    """Only whole teams compete."""

    parents_by_team = True
    losers_by_team = True
