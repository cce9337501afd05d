"""The genome, species set and reproduction that neat-python's `Population` is given in place of its own.

Genomes are positions in one `NeatMembers`, so that a generation is bred and compared in single kernel calls.
The signatures are those that neat-python calls, which is why some arguments go unused.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from neat.species import Species

from evoensemble.members.neat.breeding import UNCHANGED
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.evaluator import Evaluator
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.settings import SpeciesSettings
from evoensemble.utils.seeds import stream
from evoensemble.utils.speciation import speciate

SMALLEST_SPECIES = 2


class PopulationConfig(NamedTuple):
    """What the species set and the reproduction are made from."""

    task: Evaluator
    breeder: Breeder
    settings: SpeciesSettings
    survival_fraction: float
    seed: int


class Distances(NamedTuple):
    """What `speciate` needs of one measure of distance."""

    from_representatives: list[np.ndarray]
    """For each species of the last generation, (members,) distances from its representative."""
    from_member: Callable[[int], np.ndarray]
    """Gives (members,) distances from the member at a position."""


@dataclass(slots=True)
class Genome:
    """What neat-python sees of a genome."""

    key: int
    """Its position in `cohort`."""
    cohort: NeatMembers
    """Its whole generation."""
    fitness: float = math.nan


def genomes_of(members: NeatMembers) -> dict[int, Genome]:
    return {position: Genome(position, members) for position in range(len(members))}


class BudgetedSpecies:
    """A species set that never holds more species than the budget."""

    def __init__(self, config: PopulationConfig, reporters: Any = None) -> None:
        self.task = config.task
        self.settings = config.settings
        self.species: dict[int, Species] = {}

    def speciate(self, config: Any, population: dict[int, Genome], generation: int) -> None:
        """Put each genome in a species. Those that get no genome die out."""
        members = population[0].cohort
        if self.settings.speciation == "genes":
            threshold = self.settings.speciation_threshold
            distances = self._by_genes(members)
        else:
            threshold = self.settings.disagreement_threshold
            distances = self._by_behaviour(members, generation)
        budget = min(self.settings.species_budget, len(members) // SMALLEST_SPECIES)
        places = speciate(len(members), distances.from_member, threshold, budget, distances.from_representatives)

        # A place counts through the old species, and then through any new ones.
        first_new_key = max(self.species, default=0) + 1
        keys = [*self.species, *range(first_new_key, first_new_key + budget)]
        homes = [keys[place] for place in places.tolist()]
        occupied = set(homes)
        self.species = {key: self.species.get(key) or Species(key, generation) for key in keys if key in occupied}
        for species in self.species.values():
            species.members = {}
        for genome, home in zip(population.values(), homes, strict=True):
            self.species[home].members[genome.key] = genome

    def _representatives(self) -> NeatMembers | None:
        genomes = [species.representative for species in self.species.values()]
        if not genomes:
            return None
        return genomes[0].cohort.take(np.array([genome.key for genome in genomes]))

    def _by_genes(self, members: NeatMembers) -> Distances:
        def from_member(position: int) -> np.ndarray:
            return members.distances(members.take(np.array([position])))[0]

        representatives = self._representatives()
        return Distances([] if representatives is None else list(members.distances(representatives)), from_member)

    def _by_behaviour(self, members: NeatMembers, generation: int) -> Distances:
        representatives = self._representatives()
        everyone = members if representatives is None else members.join(representatives)
        decisions = self.task.evaluate(everyone, generation + 1).behaviour()  # neat-python counts from 0

        def from_member(position: int) -> np.ndarray:
            return (decisions[: len(members)] != decisions[position]).mean(axis=1)

        return Distances([from_member(position) for position in range(len(members), len(everyone))], from_member)


class ExactReproduction:
    """Shares out exactly the population's size among the species, and always keeps the champion."""

    def __init__(self, config: PopulationConfig, reporters: Any, stagnation: Any) -> None:
        self.breeder = config.breeder
        self.settings = config.settings
        self.survival_fraction = config.survival_fraction
        self.seed = config.seed
        self.stagnation = stagnation

    def create_new(self, genome_type: Any, genome_config: Any, count: int) -> dict[int, Genome]:
        return genomes_of(self.breeder.first(count, stream(self.seed, "first")))

    def reproduce(self, config: Any, species_set: BudgetedSpecies, count: int, generation: int) -> dict[int, Genome]:
        """The next generation: each species' elites and children, and then any immigrants."""
        rng = stream(self.seed, "breed", generation)
        ranked = self._rank_survivors(species_set, generation)
        immigrants = min(round(self.settings.immigrants * count), count - SMALLEST_SPECIES * len(ranked))
        parents = self._parents(ranked, count - immigrants, rng)
        children = self.breeder.children(ranked[0][0].cohort, parents, rng)
        if immigrants:
            children = children.join(self.breeder.fresh(immigrants, rng))
        return genomes_of(children)

    def _rank_survivors(self, species_set: BudgetedSpecies, generation: int) -> list[list[Genome]]:
        """Remove the stagnant species. Returns the others' genomes, with the fittest species and genomes first."""
        verdicts = self.stagnation.update(species_set, generation)  # from the least fit species to the fittest
        species_set.species = {key: species for key, species, is_stagnant in reversed(verdicts) if not is_stagnant}
        ranked = []
        for species in species_set.species.values():
            genomes = sorted(species.members.values(), key=attrgetter("fitness"), reverse=True)
            species.representative = genomes[0]
            species.fitness_history = [max(species.fitness_history)]  # all that stagnation reads
            ranked.append(genomes)
        return ranked

    def _parents(self, ranked: list[list[Genome]], count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, 2) positions of parents of one species, the fitter first. An elite's second is `UNCHANGED`."""
        keys = np.array([genome.key for genomes in ranked for genome in genomes])
        fitness = np.array([genome.fitness for genomes in ranked for genome in genomes])
        sizes = np.array([len(genomes) for genomes in ranked])
        firsts = sizes.cumsum() - sizes  # where each species begins in `keys`

        # Fitness sharing: a species' claim is its mean fitness above the worst genome's.
        claims = np.add.reduceat(fitness - fitness.min(), firsts) / sizes
        quotas = _apportion(claims, count)
        holds_champion = firsts == 0
        wanted_elites = np.maximum(self.settings.elitism, holds_champion)
        room_for_elites = np.minimum(sizes, quotas - 1)  # every species has at least one child
        elites = np.minimum(wanted_elites, room_for_elites)

        # The first places of each species go to its elites. The others draw two parents from its fittest.
        homes = np.repeat(np.arange(len(ranked)), quotas)  # the species of each new genome
        places = np.arange(count) - (quotas.cumsum() - quotas)[homes]  # and its place within that species
        is_child = places >= elites[homes]
        eligible = np.ceil(self.survival_fraction * sizes)[homes[is_child], None]
        ranks = np.column_stack([places, places])
        drawn_ranks = (rng.random((len(eligible), 2)) * eligible).astype(int)
        ranks[is_child] = np.sort(drawn_ranks)

        parents = keys[firsts[homes, None] + ranks].astype(np.int64, order="C")
        parents[~is_child, 1] = UNCHANGED
        return parents


def _apportion(claims: np.ndarray, places: int) -> np.ndarray:
    """(species,) counts that add up to `places`: the least for each, and the rest in proportion to `claims`."""
    if not claims.any():
        claims = np.ones(len(claims))
    running = claims.cumsum()
    to_share = places - SMALLEST_SPECIES * len(claims)
    shared = np.rint(running / running[-1] * to_share).astype(int)  # rounding the running sum keeps the total exact
    return SMALLEST_SPECIES + np.diff(shared, prepend=0)
