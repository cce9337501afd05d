"""Evolution of layered networks: the gradient trains them, and rows that it never sees give their fitness."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.data.holdout import hold_out
from evoensemble.data.rows import Rows
from evoensemble.evolution.checkpoints import Checkpoint
from evoensemble.evolution.classification import ClassificationTask
from evoensemble.evolution.fitness import Fitness
from evoensemble.evolution.protocol import Evaluated, Evolved, Progress
from evoensemble.evolution.run import run
from evoensemble.evolution.settings import EvolutionSettings
from evoensemble.layers.genome import SHAPE, TRAINING, Genome, breed, random_genomes
from evoensemble.layers.members import LayerMembers, Schooling
from evoensemble.layers.network import Columns, Network
from evoensemble.support.plugins import Plugin
from evoensemble.support.seeds import stream


class LayerSearch:
    def __init__(self, rows: Rows, task: ClassificationTask, fitness: Fitness) -> None:
        self.rows, self.task, self.fitness, self.settings = rows, task, fitness, task.settings
        self.columns = Columns.of(rows.features)
        balanced = self.settings.class_weight == "balanced"
        self.schooling = Schooling(self.settings.refit_work, self.settings.max_epochs, balanced)
        self.members, self.scores = LayerMembers((), self.settings.vote, self.schooling), np.zeros(0)

    def advance(self, generation: int) -> Evaluated:
        settings, rng = self.settings, stream(self.task.seed, "breed", generation)
        networks: Sequence[Network] = self.members.networks
        if generation == 1:
            genomes = random_genomes(settings.population, settings.encodings, rng)
            networks = [self._new(Genome() if settings.layer_search == "plain" else genome, rng) for genome in genomes]
        elif settings.layer_search == "evolve":
            networks = self._next_generation(rng)
        untrained = replace(self.members, networks=tuple(networks))
        self.members = untrained.trained(
            self.rows, settings.generation_work, settings.max_epochs, rng, self.task.threads
        )
        self.scores = self.fitness(self.task.judge(self.members, generation), generation)
        parameters = float(np.mean([len(network.parameters) for network in networks]))
        return Evaluated(self.members, self.scores, {"mean_connections": parameters})

    def _new(self, genome: Genome, rng: np.random.Generator) -> Network:
        return Network.new(genome, self.columns, len(self.rows.classes), rng)

    def _next_generation(self, rng: np.random.Generator) -> list[Network]:
        """The fittest train on, and their children take the other places."""
        settings = self.settings
        fittest = np.argsort(-self.scores, kind="stable")[: math.ceil(settings.survival_fraction * settings.population)]
        networks = [self.members.networks[place] for place in fittest]
        for first, second in rng.integers(len(fittest), size=(settings.population - len(fittest), 2)):
            parent, mate = networks[first], networks[second].genome
            if rng.random() < settings.inheritance_rate:
                networks.append(replace(parent, genome=breed(parent.genome, mate, TRAINING, rng)))
            else:
                genes = {**SHAPE, **TRAINING, "encoding": settings.encodings}
                networks.append(self._new(breed(parent.genome, mate, genes, rng), rng))
        return networks

    def state(self) -> dict[str, Any]:
        return {"members": self.members.content(), "scores": self.scores}

    def restore(self, state: dict[str, Any]) -> None:
        self.members, self.scores = LayerMembers.from_content(state["members"]), state["scores"]


def evolve_layers(
    task: ClassificationTask,
    settings: EvolutionSettings,
    heuristic: Plugin,
    seed: int,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Evolved:
    learning, held_out = hold_out(task.rows, settings.fitness_rows, stream(seed, "fitness rows"))
    fitness = Fitness(heuristic, settings, seed)
    search = LayerSearch(task.rows.take(learning), replace(task, rows=task.rows.take(held_out)), fitness)
    return replace(run(search, settings, fitness, checkpoint, progress), held_out=held_out)
