"""OET-style team evolution: a grid in which a row is a team and a column an island."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evoensemble.compute.seeds import stream
from evoensemble.core.plugins import Plugin, find
from evoensemble.core.search import Evaluated, Evolved, Progress, Task
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.neat.breeder import Nursery
from evoensemble.search.run import run
from evoensemble.search.sampling import EVOLVED_TEAM as TEAM
from evoensemble.search.settings import EvolutionSettings

TOURNAMENT, CHILDREN = 3, 2


class Method(NamedTuple):
    """Whether whole teams are compared. If not, members are, column by column."""

    parents_by_team: bool
    places_by_team: bool


island, team, oet1, oet2 = Method(False, False), Method(True, True), Method(False, True), Method(True, False)


class TeamSearch:
    """A generation is as many steps as make `population` new networks, so that it costs what one of NEAT's does."""

    def __init__(self, nursery: Nursery, method: Method, seed: int) -> None:
        self.nursery, self.seed, self.population = nursery, seed, nursery.settings.population
        self.parents_by_team, self.places_by_team = method
        self.grid = np.arange(max(CHILDREN + 1, self.population // TEAM) * TEAM).reshape(-1, TEAM)
        self.members = nursery.first(self.grid.size, stream(seed, "first"))
        self.own, self.together = np.zeros(self.grid.shape), np.zeros(len(self.grid))

    def advance(self, generation: int) -> Evaluated:
        if generation == 1:
            judge = self.nursery.task.judge(self.members, generation)
            self.own, self.together = judge.own().reshape(self.grid.shape), judge.teams(self.grid)
        rng = stream(self.seed, "breed", generation)
        made = [max(0, done * self.population - self.grid.size) for done in (generation - 1, generation)]
        for _ in range(made[0] // (CHILDREN * TEAM), made[1] // (CHILDREN * TEAM)):
            self._step(generation, rng)
        return Evaluated(self.members, self.own.ravel(), self.members.sizes())

    def _tournaments(self, by_team: bool, best: bool, rng: np.random.Generator) -> np.ndarray:
        """(CHILDREN, TEAM) places in the grid, in distinct rows of each column: winners, or losers."""
        fitness = (self.together[:, None] if by_team else self.own) * (1 if best else -1)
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
        task, parents = self.nursery.task, self._tournaments(self.parents_by_team, True, rng)
        children = self.nursery.children(self.members, np.column_stack([parents.ravel(), parents[::-1].ravel()]), rng)
        places, kept = self._tournaments(self.places_by_team, False, rng).ravel(), self.grid.flatten()
        kept[places] = self.grid.size + np.arange(len(places))
        self.members = self.members.join(children).take(kept)
        judge = task.judge(children, generation)
        np.put(self.own, places, judge.own())
        if self.places_by_team:
            self.together[places[::TEAM] // TEAM] = judge.teams(self.grid[:CHILDREN])
        elif self.parents_by_team:
            rows = np.unique(places // TEAM)
            changed = self.members.take(self.grid[rows].ravel())
            self.together[rows] = task.judge(changed, generation).teams(self.grid[: len(rows)])

    def state(self) -> dict[str, Any]:
        return {"members": self.members.content(), "own": self.own, "together": self.together}

    def restore(self, state: dict[str, Any]) -> None:
        self.members = NeatMembers.from_content(state["members"])
        self.own, self.together = state["own"], state["together"]


def evolve_teams(
    task: Task,
    settings: EvolutionSettings,
    method: Plugin,
    seed: int,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
    start: NeatMembers | None = None,
) -> Evolved:
    """The members come row by row, as `evolved_team` reads them."""
    settings = replace(settings, archive=0)
    return run(
        TeamSearch(Nursery(task, settings, start), find(method.path), seed), settings, None, checkpoint, progress
    )
