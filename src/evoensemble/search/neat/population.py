"""The genome, species set and reproduction that neat-python's `Population` is given in place of its own.

Genomes are positions in one `NeatMembers`, so that a generation is bred and compared in single kernel calls.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from neat.species import Species

from evoensemble.members.neat.breeding import UNCHANGED
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import Task
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.settings import SpeciesSettings
from evoensemble.utils.seeds import stream
from evoensemble.utils.speciation import speciate

Distances = tuple[list[np.ndarray], Callable[[int], np.ndarray]]
"""The members' distances from the old species' representatives, and a way to get those from any one member."""


@dataclass(slots=True)
class Genome:
    key: int
    cohort: NeatMembers
    fitness: float = math.nan


def genomes_of(members: NeatMembers) -> dict[int, Genome]:
    return {position: Genome(position, members) for position in range(len(members))}


class BudgetedSpecies:
    """A species set that never holds more species than the budget."""

    def __init__(self, config: tuple[Task, SpeciesSettings], reporters: Any = None) -> None:
        self.task, self.settings = config
        self.species: dict[int, Species] = {}

    def speciate(self, config: Any, population: dict[int, Genome], generation: int) -> None:
        settings, members, old = self.settings, population[0].cohort, list(self.species.values())
        leaders = [niche.representative for niche in old]
        elders = leaders[0].cohort.take(np.array([leader.key for leader in leaders])) if old else None
        if settings.speciation == "genes":
            threshold, (existing, distances_from) = settings.speciation_threshold, self._by_genes(members, elders)
        else:
            threshold = settings.disagreement_threshold
            existing, distances_from = self._by_behaviour(members, elders, generation)

        budget = min(settings.species_budget, len(members) // 2)
        places = speciate(len(members), distances_from, threshold, budget, existing).tolist()
        keys = [*self.species, *range(max(self.species, default=0) + 1, max(self.species, default=0) + 1 + budget)]
        self.species = {
            keys[place]: self.species.get(keys[place]) or Species(keys[place], generation)
            for place in sorted(set(places))
        }
        for species in self.species.values():
            species.members = {}
        for genome, place in zip(population.values(), places, strict=True):
            self.species[keys[place]].members[genome.key] = genome

    def _by_genes(self, members: NeatMembers, elders: NeatMembers | None) -> Distances:
        existing = [] if elders is None else list(members.distances(elders))
        return existing, lambda position: members.distances(members.take(np.array([position])))[0]

    def _by_behaviour(self, members: NeatMembers, elders: NeatMembers | None, generation: int) -> Distances:
        everyone = members if elders is None else members.join(elders)
        decisions = self.task.judge(everyone, generation + 1).behaviour()

        def distances_from(position: int) -> np.ndarray:
            return (decisions[: len(members)] != decisions[position]).mean(axis=1)

        return [distances_from(position) for position in range(len(members), len(everyone))], distances_from


class ExactReproduction:
    """Shares out exactly the population's size among the species, and always keeps the champion."""

    def __init__(self, config: tuple[Breeder, float, SpeciesSettings, int], reporters: Any, stagnation: Any) -> None:
        (self.breeder, self.survival_fraction, self.settings, self.seed), self.stagnation = config, stagnation

    def create_new(self, genome_type: Any, genome_config: Any, count: int) -> dict[int, Genome]:
        return genomes_of(self.breeder.first(count, stream(self.seed, "first")))

    def reproduce(self, config: Any, species: BudgetedSpecies, count: int, generation: int) -> dict[int, Genome]:
        rng = stream(self.seed, "breed", generation)
        alive = [niche for _, niche, stagnant in self.stagnation.update(species, generation) if not stagnant][::-1]
        species.species = {niche.key: niche for niche in alive}
        ranked = [sorted(niche.members.values(), key=attrgetter("fitness"), reverse=True) for niche in alive]
        for niche, genomes in zip(alive, ranked, strict=True):
            niche.representative = genomes[0]
            niche.fitness_history = [max(niche.fitness_history)]  # all that stagnation reads
        keys, fitness = np.array([(genome.key, genome.fitness) for genomes in ranked for genome in genomes]).T
        sizes = np.array([len(genomes) for genomes in ranked])
        firsts = sizes.cumsum() - sizes
        immigrants = min(round(self.settings.immigrants * count), count - 2 * len(alive))
        count -= immigrants

        # Sharing: a species' claim is its mean fitness above the worst genome's.
        quotas = _apportion(np.add.reduceat(fitness - fitness.min(), firsts) / sizes, count)
        elites = np.minimum(np.maximum(self.settings.elitism, firsts == 0), np.minimum(sizes, quotas - 1))
        home = np.repeat(np.arange(len(alive)), quotas)
        ranks = np.tile(np.arange(count) - (quotas.cumsum() - quotas)[home], (2, 1)).T
        is_new = ranks[:, 0] >= elites[home]
        eligible = np.ceil(self.survival_fraction * sizes)[home[is_new], None]
        ranks[is_new] = np.sort((rng.random((len(eligible), 2)) * eligible).astype(int))
        parents = keys[firsts[home, None] + ranks].astype(np.int64, order="C")
        parents[~is_new, 1] = UNCHANGED
        children = self.breeder.children(ranked[0][0].cohort, parents, rng)
        return genomes_of(children.join(self.breeder.fresh(immigrants, rng)) if immigrants else children)


def _apportion(claims: np.ndarray, seats: int) -> np.ndarray:
    """Two seats each, and the rest in proportion to `claims`."""
    running = (claims if claims.any() else np.ones(len(claims))).cumsum()
    shared = np.rint(running / running[-1] * (seats - 2 * len(claims))).astype(int)
    return 2 + np.diff(shared, prepend=0)
