"""The genome, species set and reproduction that neat-python's `Population` is given in place of its own.

Genomes are positions in one `NeatMembers`, so that a generation is bred and compared in single kernel calls.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from neat.species import Species

from evoensemble.evolution.nursery import Nursery
from evoensemble.networks.breeding import UNCHANGED
from evoensemble.networks.members import NeatMembers
from evoensemble.support.seeds import stream
from evoensemble.support.species import speciate


@dataclass(slots=True)
class Genome:
    key: int
    cohort: NeatMembers
    fitness: float = math.nan


def genomes_of(members: NeatMembers) -> dict[int, Genome]:
    return {position: Genome(position, members) for position in range(len(members))}


class BudgetedSpecies:
    """A species set that never holds more species than the budget."""

    def __init__(self, nursery: Nursery, reporters: Any = None) -> None:
        self.task, self.settings = nursery.task, nursery.settings
        self.species: dict[int, Species] = {}

    def speciate(self, config: Any, population: dict[int, Genome], generation: int) -> None:
        settings, members, old = self.settings, population[0].cohort, list(self.species.values())
        if settings.speciation == "genes":
            threshold = settings.speciation_threshold
            existing = [members.distances_from(own.representative.cohort.genome(own.representative.key)) for own in old]

            def distances_from(position: int) -> np.ndarray:
                return members.distances_from(members.genome(position))
        else:
            everyone = members
            if old:
                everyone = members.join(
                    old[0].representative.cohort.take(np.array([own.representative.key for own in old]))
                )
            decisions, threshold = (
                self.task.judge(everyone, generation + 1).behaviour(),
                settings.disagreement_threshold,
            )

            def distances_from(position: int) -> np.ndarray:
                return (decisions[: len(members)] != decisions[position]).mean(axis=1)

            existing = [distances_from(position) for position in range(len(members), len(everyone))]

        budget = min(settings.species_budget, len(members) // 2)
        places = speciate(len(members), distances_from, threshold, budget, existing)
        keys = [*self.species, *range(max(self.species, default=0) + 1, max(self.species, default=0) + 1 + budget)]
        self.species = {
            keys[place]: self.species.get(keys[place]) or Species(keys[place], generation)
            for place in np.unique(places)
        }
        for species in self.species.values():
            species.members = {}
        for genome, place in zip(population.values(), places.tolist(), strict=True):
            self.species[keys[place]].members[genome.key] = genome


class ExactReproduction:
    """Shares out exactly the population's size among the species, and always keeps the champion."""

    def __init__(self, config: tuple[Nursery, int], reporters: Any, stagnation: Any) -> None:
        (self.nursery, self.seed), self.stagnation = config, stagnation

    def create_new(self, genome_type: Any, genome_config: Any, count: int) -> dict[int, Genome]:
        return genomes_of(self.nursery.first(count, stream(self.seed, "first")))

    def reproduce(self, config: Any, species: BudgetedSpecies, count: int, generation: int) -> dict[int, Genome]:
        settings, rng = self.nursery.settings, stream(self.seed, "breed", generation)
        alive = [own for _, own, stagnant in self.stagnation.update(species, generation) if not stagnant][::-1]
        species.species = {own.key: own for own in alive}
        ranked = [sorted(own.members.values(), key=lambda genome: -genome.fitness) for own in alive]
        for own, genomes in zip(alive, ranked, strict=True):
            own.representative = genomes[0]
            own.fitness_history = [max(own.fitness_history)]  # all that stagnation reads

        # Sharing: a species' claim is its mean fitness above the worst genome's.
        worst = min(genomes[-1].fitness for genomes in ranked)
        claims = np.array([sum(genome.fitness - worst for genome in genomes) / len(genomes) for genomes in ranked])
        parents = []
        for place, (genomes, quota) in enumerate(zip(ranked, _apportion(claims, count), strict=True)):
            keys = np.array([genome.key for genome in genomes])
            elite = min(max(settings.elitism, place == 0), len(keys), quota - 1)
            breeders = math.ceil(settings.survival_fraction * len(keys))
            parents += [[key, UNCHANGED] for key in keys[:elite]]
            parents += keys[np.sort((rng.random((quota - elite, 2)) * breeders).astype(int))].tolist()
        return genomes_of(self.nursery.children(ranked[0][0].cohort, np.array(parents), rng))


def _apportion(claims: np.ndarray, seats: int) -> list[int]:
    """Two seats each, and the rest in proportion to `claims`."""
    running = (claims if claims.any() else np.ones(len(claims))).cumsum()
    shared = np.rint(running / running[-1] * (seats - 2 * len(claims))).astype(int)
    return (2 + np.diff(shared, prepend=0)).tolist()
