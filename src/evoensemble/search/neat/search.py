"""NEAT, run by neat-python's `Population`."""

from types import SimpleNamespace
from typing import Any, ClassVar

import neat
import numpy as np
from neat.species import Species

from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import Search, Task
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.costs import generation_seconds, network_size, population_bytes
from evoensemble.search.neat.population import BudgetedSpecies, ExactReproduction, Genome, genomes_of
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings, SpeciesSettings
from evoensemble.search.settings import ArchiveSettings, MemorySettings, RunSettings, SurvivalSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Settings


class NeatSearch(Search):
    genome, sees_all_rows = "neat", True
    reads: ClassVar[tuple[type, ...]] = (
        RunSettings,
        ArchiveSettings,
        SurvivalSettings,
        BreedingSettings,
        GradientSettings,
        SpeciesSettings,
        MemorySettings,
    )

    def __init__(self, task: Task, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        super().__init__(task, settings, seed)
        self.breeder, species = self._breeder(settings, start), settings.of(SpeciesSettings)
        self.size_price = species.size_price
        # Sparing the best species by its best genome is what keeps the champion, and the last species, alive.
        stagnation = SimpleNamespace(species_fitness_func="max", max_stagnation=species.stagnation, species_elitism=1)
        self.config = SimpleNamespace(
            pop_size=settings.of(RunSettings).population,
            fitness_criterion="max",
            no_fitness_termination=True,
            genome_type=Genome,
            genome_config=None,
            species_set_type=BudgetedSpecies,
            species_set_config=(task, species),
            reproduction_type=ExactReproduction,
            reproduction_config=(self.breeder, settings.of(SurvivalSettings).survival_fraction, species, seed),
            stagnation_type=neat.DefaultStagnation,
            stagnation_config=stagnation,
        )
        self.population = neat.Population(self.config)

    def _breeder(self, settings: Settings, start: NeatMembers | None) -> Breeder:
        return Breeder(self.task, settings, start)

    @property
    def members(self) -> NeatMembers:
        return self.population.population[0].cohort

    def ask(self, generation: int) -> NeatMembers:
        return self.members

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        priced = fitness - self.size_price * np.ptp(fitness) * np.diff(self.members.starts)

        def assign(genomes: list[tuple[int, Genome]], config: Any) -> None:
            for (_, genome), value in zip(genomes, priced.tolist(), strict=True):
                genome.fitness = value

        record = {"species": len(self.population.species.species)} | self.members.sizes()
        self.population.run(assign, 1)
        return record

    def forget_progress(self) -> None:
        """Fitness is about to change its meaning, so no species is to be held to its record."""
        for niche in self.population.species.species.values():
            niche.fitness_history = []

    def state(self) -> dict[str, Any]:
        """The next generation, bred and speciated."""
        species = [
            [niche.key, niche.last_improved, niche.fitness_history, list(niche.members)]
            for niche in self.population.species.species.values()
        ]
        return {"members": self.members.content(), "species": species, "generation": self.population.generation}

    def restore(self, state: dict[str, Any]) -> None:
        genomes = genomes_of(NeatMembers.from_content(state["members"]))
        species_set = BudgetedSpecies(self.config.species_set_config)
        for key, last_improved, history, members in state["species"]:
            species = species_set.species[key] = Species(key, last_improved)
            species.fitness_history, species.members = history, {member: genomes[member] for member in members}
        self.population = neat.Population(self.config, (genomes, species_set, state["generation"]))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        return generation_seconds(settings, size, cls.generations(settings)), 0.0

    @classmethod
    def step_seconds(cls, settings: Settings, size: Size) -> float:
        return 2e-8 * network_size(settings, size, cls.generations(settings) / 2)[1]

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return population_bytes(settings, size, cls.generations(settings))
