"""NEAT (Stanley and Miikkulainen, 2002), run by neat-python's `Population`.

Networks start with no hidden nodes, and grow by mutation. Similar genomes form a species and compete mostly within it,
which gives a new structure time to tune its weights.
"""

from types import SimpleNamespace
from typing import Any, ClassVar

import neat
import numpy as np
from neat.species import Species

from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import BaseSearch
from evoensemble.search.evaluator import Evaluator
from evoensemble.search.neat import costs
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.population import BudgetedSpecies, ExactReproduction, Genome, PopulationConfig, genomes_of
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings, SpeciesSettings
from evoensemble.search.settings import ArchiveSettings, MemorySettings, RunSettings, SurvivalSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.settings import Settings


class NeatSearch(BaseSearch):
    """`search: neat`. Its pool is the last generation."""

    genome = "neat"
    sees_all_rows = True
    reads: ClassVar[tuple[type, ...]] = (
        RunSettings,
        ArchiveSettings,
        SurvivalSettings,
        BreedingSettings,
        GradientSettings,
        SpeciesSettings,
        MemorySettings,
    )

    def __init__(self, task: Evaluator, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        super().__init__(task, settings, seed)
        species = settings.of(SpeciesSettings)
        self.breeder = self._breeder(settings, start)
        self.size_price = species.size_price
        shared = PopulationConfig(
            task=task,
            breeder=self.breeder,
            settings=species,
            survival_fraction=settings.of(SurvivalSettings).survival_fraction,
            seed=seed,
        )
        # Sparing the best species by its best genome is what keeps the champion, and the last species, alive.
        stagnation = SimpleNamespace(species_fitness_func="max", max_stagnation=species.stagnation, species_elitism=1)
        self.config = SimpleNamespace(
            pop_size=settings.of(RunSettings).population,
            fitness_criterion="max",
            no_fitness_termination=True,
            genome_type=Genome,
            genome_config=None,
            species_set_type=BudgetedSpecies,
            species_set_config=shared,
            reproduction_type=ExactReproduction,
            reproduction_config=shared,
            stagnation_type=neat.DefaultStagnation,
            stagnation_config=stagnation,
        )
        self.population = neat.Population(self.config)

    def _breeder(self, settings: Settings, start: NeatMembers | None) -> Breeder:
        return Breeder(self.task, settings, start)

    @property
    def members(self) -> NeatMembers:
        """The generation that is to be evaluated next."""
        return self.population.population[0].cohort

    @property
    def species(self) -> list[Species]:
        return list(self.population.species.species.values())

    def ask(self, generation: int) -> NeatMembers:
        return self.members

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        """Breed and speciate the next generation."""
        gene_counts = np.diff(self.members.starts)
        penalised = fitness - self.size_price * np.ptp(fitness) * gene_counts

        def assign_fitness(genomes: list[tuple[int, Genome]], config: Any) -> None:
            for (_, genome), value in zip(genomes, penalised.tolist(), strict=True):
                genome.fitness = value

        record = {"species": len(self.species)} | self.members.sizes()
        self.population.run(assign_fitness, 1)
        return record

    def get_state(self) -> dict[str, Any]:
        species = [[one.key, one.last_improved, one.fitness_history, list(one.members)] for one in self.species]
        return {"members": self.members.content(), "species": species, "generation": self.population.generation}

    def set_state(self, state: dict[str, Any]) -> None:
        genomes = genomes_of(NeatMembers.from_content(state["members"]))
        species_set = BudgetedSpecies(self.config.species_set_config)
        for key, last_improved, fitness_history, positions in state["species"]:
            species = Species(key, last_improved)
            species.fitness_history = fitness_history
            species.members = {position: genomes[position] for position in positions}
            species_set.species[key] = species
        self.population = neat.Population(self.config, (genomes, species_set, state["generation"]))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        return costs.generation_seconds(settings, size, cls.generations(settings)), 0.0

    @classmethod
    def step_seconds(cls, settings: Settings, size: Size) -> float:
        return costs.step_seconds(settings, size, cls.generations(settings))

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return costs.population_bytes(settings, size, cls.generations(settings))
