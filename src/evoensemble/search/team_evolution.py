"""OET-style team evolution: a grid in which a row is a team and a column an island."""

import numpy as np

from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import Evaluated, Search, Task
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.costs import generation_seconds
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import MemorySettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import Settings

TEAM, TOURNAMENT, CHILDREN = 5, 3, 2


class Island(Search):
    """A generation is as many steps as make `population` new networks, so that it costs what one of NEAT's does.

    Its members come row by row, as `evolved_team` reads them.
    """

    genome, reads, team = "neat", (RunSettings, BreedingSettings, GradientSettings, MemorySettings), {"members": TEAM}
    sees_all_rows = True
    parents_by_team = places_by_team = False
    """Whether whole teams are compared. If not, members are, column by column."""

    def __init__(self, task: Task, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        super().__init__(task, settings, seed)
        self.breeder, self.population = Breeder(task, settings, start), settings.of(RunSettings).population
        self.grid = np.arange(max(CHILDREN + 1, self.population // TEAM) * TEAM).reshape(-1, TEAM)
        self.members = self.breeder.first(self.grid.size, stream(seed, "first"))
        self.alone, self.together = np.zeros(self.grid.shape), np.zeros(len(self.grid))

    def ask(self, generation: int) -> NeatMembers:
        if generation == 1:
            judge = self.task.judge(self.members, generation)
            self.alone, self.together = judge.own().reshape(self.grid.shape), judge.teams(self.grid)
        rng = stream(self.seed, "breed", generation)
        made = [max(0, done * self.population - self.grid.size) for done in (generation - 1, generation)]
        for _ in range(made[0] // (CHILDREN * TEAM), made[1] // (CHILDREN * TEAM)):
            self._step(generation, rng)
        return self.members

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        return self.members.sizes()

    def advance(self, generation: int, fitness: object) -> Evaluated:
        """Each step has judged its own children."""
        return Evaluated(self.ask(generation), self.alone.ravel(), self.tell(self.alone))

    def _tournaments(self, by_team: bool, best: bool, rng: np.random.Generator) -> np.ndarray:
        """(CHILDREN, TEAM) places in the grid, in distinct rows of each column: winners, or losers."""
        fitness = (self.together[:, None] if by_team else self.alone) * (1 if best else -1)
        columns = np.arange(fitness.shape[1])
        entrants = rng.random(fitness.shape).argsort(axis=0)[: CHILDREN * min(TOURNAMENT, len(fitness) // CHILDREN)]
        if len(entrants) == CHILDREN:  # too few rows for separate tournaments
            rows = np.argsort(-fitness, axis=0, kind="stable")[:CHILDREN]
        else:
            entrants = entrants.reshape(CHILDREN, -1, len(columns))
            rows = entrants[np.arange(CHILDREN)[:, None], fitness[entrants, columns].argmax(axis=1), columns]
        return rows * TEAM + np.arange(TEAM)

    def _step(self, generation: int, rng: np.random.Generator) -> None:
        """Cross two parent teams position by position. Each child has the structure of one parent."""
        task, parents = self.task, self._tournaments(self.parents_by_team, True, rng)
        children = self.breeder.children(self.members, np.column_stack([parents.ravel(), parents[::-1].ravel()]), rng)
        places, kept = self._tournaments(self.places_by_team, False, rng).ravel(), self.grid.flatten()
        kept[places] = self.grid.size + np.arange(len(places))
        self.members = self.members.join(children).take(kept)
        judge = task.judge(children, generation)
        np.put(self.alone, places, judge.own())
        if self.places_by_team:
            self.together[places[::TEAM] // TEAM] = judge.teams(self.grid[:CHILDREN])
        elif self.parents_by_team:
            rows = np.unique(places // TEAM)
            changed = self.members.take(self.grid[rows].ravel())
            self.together[rows] = task.judge(changed, generation).teams(self.grid[: len(rows)])

    def state(self) -> Content:
        return {"members": self.members.content(), "own": self.alone, "together": self.together}

    def restore(self, state: Content) -> None:
        self.members = NeatMembers.from_content(state["members"])
        self.alone, self.together = state["own"], state["together"]

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        steps, again = settings.population / (CHILDREN * TEAM), cls.parents_by_team and not cls.places_by_team
        return (1 + 3 * again) * generation_seconds(settings, size, cls.generations(settings) // 2) + 8e-4 * steps, 0.0


class Oet1(Island):
    places_by_team = True


class Oet2(Island):
    parents_by_team = True


class Team(Island):
    parents_by_team = places_by_team = True
