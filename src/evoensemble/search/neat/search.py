"""NEAT, run by neat-python's `Population`."""

from types import SimpleNamespace
from typing import Any

import neat
from neat.species import Species

from evoensemble.core.plugins import Plugin
from evoensemble.core.search import Evaluated, Evolved, Progress, Task
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.generation import Fitness
from evoensemble.search.neat.breeder import Nursery
from evoensemble.search.neat.parts import BudgetedSpecies, ExactReproduction, Genome, genomes_of
from evoensemble.search.run import run
from evoensemble.search.settings import EvolutionSettings


class NeatSearch:
    def __init__(self, nursery: Nursery, fitness: Fitness, seed: int) -> None:
        self.nursery, self.fitness, settings = nursery, fitness, nursery.settings
        # Sparing the best species by its best genome is what keeps the champion, and the last species, alive.
        stagnation = SimpleNamespace(species_fitness_func="max", max_stagnation=settings.stagnation, species_elitism=1)
        self.config = SimpleNamespace(
            pop_size=settings.population,
            fitness_criterion="max",
            no_fitness_termination=True,
            genome_type=Genome,
            genome_config=None,
            species_set_type=BudgetedSpecies,
            species_set_config=nursery,
            reproduction_type=ExactReproduction,
            reproduction_config=(nursery, seed),
            stagnation_type=neat.DefaultStagnation,
            stagnation_config=stagnation,
        )
        self.population = neat.Population(self.config)

    def advance(self, generation: int) -> Evaluated:
        evaluated = []

        def evaluate(genomes: list[tuple[int, Genome]], config: Any) -> None:
            members = genomes[0][1].cohort
            judge = self.nursery.task.judge(members, generation)
            fitness = self.fitness(judge, generation)
            for (_, genome), value in zip(genomes, fitness.tolist(), strict=True):
                genome.fitness = value
            record = {"species": len(self.population.species.species)} | members.sizes() | judge.record()
            evaluated.append(Evaluated(members, fitness, record))

        self.population.run(evaluate, 1)
        return evaluated[0]

    def state(self) -> dict[str, Any]:
        """The next generation, bred and speciated."""
        species = [
            [own.key, own.last_improved, own.fitness_history, list(own.members)]
            for own in self.population.species.species.values()
        ]
        members = self.population.population[0].cohort
        return {"members": members.content(), "species": species, "generation": self.population.generation}

    def restore(self, state: dict[str, Any]) -> None:
        genomes, species_set = genomes_of(NeatMembers.from_content(state["members"])), BudgetedSpecies(self.nursery)
        for key, last_improved, history, members in state["species"]:
            species = species_set.species[key] = Species(key, last_improved)
            species.fitness_history, species.members = history, {member: genomes[member] for member in members}
        self.population = neat.Population(self.config, (genomes, species_set, state["generation"]))


def evolve(
    task: Task,
    settings: EvolutionSettings,
    heuristic: Plugin,
    seed: int,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
    start: NeatMembers | None = None,
) -> Evolved:
    fitness = Fitness(heuristic, settings, seed)
    return run(NeatSearch(Nursery(task, settings, start), fitness, seed), settings, fitness, checkpoint, progress)
