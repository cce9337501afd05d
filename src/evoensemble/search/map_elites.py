"""MAP-Elites (Mouret and Clune, 2015) over NEAT genomes: the fittest genome of each cell of behaviour lives and breeds.

It departs from the first paper in two ways, so that one recipe serves any task.

- A behaviour has too many dimensions for a grid, and most of its space is out of reach. So the cells are those of
  k-means on the behaviours that occur (Vassiliades et al., 2017 and 2018), and are drawn anew as those spread.
- The elites are evaluated again beside their children (Flageat and Cully, 2023). Episodes are new in each generation,
  and a heuristic may depend on the other members, so an old fitness cannot be compared with a new one. Where fitness
  never changes, as under `control` on all rows of a table, this alters nothing.

`MapElites` uses only what a user's search is given. `MapElitesSearch` adds what the planner asks of a built-in one.
"""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from threadpoolctl import threadpool_limits

from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.neat import costs
from evoensemble.search.neat.breeder import NeatOperators
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import MemorySettings, RunSettings
from evoensemble.search.user_search import UserSearch
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Chance, Settings

LARGEST_SEED = 2**32 - 1
"""That scikit-learn's k-means takes."""
ARCHIVE_SECONDS_PER_GENOME = 1e-4


@dataclass(frozen=True, kw_only=True)
class MapElitesSettings:
    """The search `map_elites`."""

    cells: Annotated[int, Ge(1)] = 50
    """Cells of behaviour, each of which keeps one elite. Every generation evaluates them and `population` children."""
    elite_crossover_rate: Chance = 0.5
    """The chance that a child has two elites for parents, and is not a mutant of one."""


class MapElites:
    """It follows the `Search` protocol. Its pool is the elites, the fittest first."""

    def __init__(
        self, neat: NeatOperators, population: int, rng: np.random.Generator, settings: MapElitesSettings
    ) -> None:
        self.neat = neat
        self.population = population
        self.rng = rng
        self.settings = settings
        self.elites: NeatMembers
        self.centroids: np.ndarray
        """(cells, dimensions). A behaviour belongs to the cell of the nearest one."""

    def ask(self, generation: int) -> NeatMembers:
        """The elites and their children. The elites come first, so that a child must be better to take a cell."""
        self.generation = generation
        if generation == 1:
            self.members = self.neat.initial(self.population)
        else:
            self.members = self.elites.join(self._children())
        return self.members

    def tell(self, fitness: np.ndarray, behaviour: np.ndarray) -> dict[str, float]:
        """Keep the fittest member of each cell."""
        if self.generation.bit_count() == 1:  # generations 1, 2, 4, 8 and so on: ever more rarely
            self.centroids = self._centroids_of(behaviour)
        elites = fittest_of_each_cell(self.centroids, fitness, behaviour)
        self.elites = self.members.take(elites)
        return {"elites": len(elites), "mean_elite_fitness": fitness[elites].mean()} | self.elites.sizes()

    def result(self) -> NeatMembers:
        return self.elites

    def get_state(self) -> dict[str, Any]:
        return {"elites": self.elites, "centroids": self.centroids}

    def set_state(self, state: dict[str, Any]) -> None:
        self.elites = state["elites"]
        self.centroids = state["centroids"]

    def _children(self) -> NeatMembers:
        """Every elite is as likely a parent as any other."""
        parents = self.rng.integers(len(self.elites), size=(self.population, 2))
        is_mutant = self.rng.random(self.population) >= self.settings.elite_crossover_rate
        parents[is_mutant, 1] = parents[is_mutant, 0]
        return self.neat.cross(self.elites, np.sort(parents, axis=1))  # the fitter parent comes first

    def _centroids_of(self, behaviour: np.ndarray) -> np.ndarray:
        """There are fewer than `cells` while there are fewer distinct behaviours."""
        from ribs.archives import k_means_centroids  # an extra, which planning must do without

        distinct = np.unique(behaviour, axis=0)
        if len(distinct) <= self.settings.cells:
            return distinct
        with threadpool_limits(1):  # on several threads, k-means adds up in no fixed order
            centroids, _ = k_means_centroids(
                centroids=self.settings.cells,
                ranges=_ranges(distinct),
                samples=distinct,
                seed=int(self.rng.integers(LARGEST_SEED)),
            )
        return centroids


def fittest_of_each_cell(centroids: np.ndarray, fitness: np.ndarray, behaviour: np.ndarray) -> np.ndarray:
    """(elites,) positions of members, the fittest first. Of members that tie, the earlier one wins.

    `centroids` is (cells, dimensions), `fitness` (members,) and `behaviour` (members, dimensions).
    """
    from ribs.archives import CVTArchive

    # Genomes differ in length, so the archive's solutions are their positions.
    archive = CVTArchive(solution_dim=(), solution_dtype=np.int64, centroids=centroids, ranges=_ranges(behaviour))
    archive.add(solution=np.arange(len(fitness)), objective=fitness, measures=behaviour)
    elites = np.sort(archive.data("solution"))
    return elites[np.argsort(-fitness[elites], kind="stable")]


def _ranges(behaviour: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(behaviour.min(axis=0), behaviour.max(axis=0), strict=True))


class MapElitesSearch(UserSearch):
    """`search: map_elites`."""

    user_class = MapElites
    reference = f"{__name__}:MapElites"
    reads = (RunSettings, BreedingSettings, GradientSettings, MemorySettings, MapElitesSettings)

    @classmethod
    def mistakes(cls, settings: Settings, offers: Collection[str]) -> list[str]:
        if find_spec("ribs"):
            return []
        return ["search: map_elites needs pyribs. Install evoensemble with its `ribs` extra, or `pip install ribs`."]

    @classmethod
    def pool_size(cls, settings: Settings) -> int:
        return settings.of(MapElitesSettings).cells

    @classmethod
    def evaluated_per_generation(cls, settings: Settings) -> int:
        return settings.population + cls.pool_size(settings)

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        genomes = cls.evaluated_per_generation(settings)
        breeding = costs.generation_seconds(settings.replace(population=genomes), size, cls.generations(settings))
        return breeding + ARCHIVE_SECONDS_PER_GENOME * genomes, 0.0

    @classmethod
    def step_seconds(cls, settings: Settings, size: Size) -> float:
        return costs.step_seconds(settings, size, cls.generations(settings))

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        genomes = cls.evaluated_per_generation(settings)
        return costs.population_bytes(settings.replace(population=genomes), size, cls.generations(settings))
