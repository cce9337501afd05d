"""Evolution of layered networks: the gradient trains them, and rows that it never sees give their fitness."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from evoensemble.compute.seeds import stream
from evoensemble.core.plugins import Plugin
from evoensemble.core.search import Evaluated, Evolved, Progress
from evoensemble.data.holdout import cut_into_folds, hold_out
from evoensemble.members.folded import FoldedMembers
from evoensemble.members.layers.genome import NARROW, SHAPE, TRAINING, Genome, breed, random_genomes
from evoensemble.members.layers.members import LayerMembers, Schooling
from evoensemble.members.layers.network import Columns, Network
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.search.generation import Fitness
from evoensemble.search.run import run
from evoensemble.search.settings import EvolutionSettings
from evoensemble.tasks.tables.training import ClassificationTask

MOST_FOLDS = 10
Plan = tuple[Genome, int | None]
"""A member of the next generation: its genome, and the place of the member whose weights it starts from, if any."""


class LayerSearch:
    """Each genome has a network for each of the `held` sets of positions, which learns from all the other rows."""

    def __init__(self, task: ClassificationTask, held: list[np.ndarray], fitness: Fitness) -> None:
        rows, settings = task.rows, task.settings
        self.task, self.fitness, self.settings = replace(task, rows=rows.take(np.concatenate(held))), fitness, settings
        self.learning = [rows.take(np.setdiff1d(np.arange(len(rows)), own)) for own in held]
        self.columns = [Columns.of(own.features) for own in self.learning]
        self.unseen = tuple(rows.numbers[own] for own in held)
        self.genes = {**SHAPE, **(NARROW if len(held) > 1 else {}), **TRAINING, "encoding": settings.encodings}
        schooling = Schooling(settings.refit_work, settings.max_epochs, settings.class_weight == "balanced")
        self.folds, self.scores = [LayerMembers((), settings.vote, schooling)] * len(held), np.zeros(0)

    def advance(self, generation: int) -> Evaluated:
        settings, rng = self.settings, stream(self.task.seed, "breed", generation)
        plans, work = self._plans(generation, rng), settings.generation_work / len(self.folds)
        for place, (rows, columns) in enumerate(zip(self.learning, self.columns, strict=True)):
            networks = tuple(
                Network.new(genome, columns, len(rows.classes), rng)
                if parent is None
                else replace(self.folds[place].networks[parent], genome=genome)
                for genome, parent in plans
            )
            untrained = replace(self.folds[place], networks=networks)
            self.folds[place] = untrained.trained(rows, work, settings.max_epochs, rng, self.task.threads)
        members = self.folds[0] if len(self.folds) == 1 else FoldedMembers(tuple(self.folds), self.unseen)
        self.scores = self.fitness(self.task.judge(members, generation), generation)
        parameters = float(np.mean([len(network.parameters) for network in members.networks]))
        return Evaluated(members, self.scores, {"mean_connections": parameters})

    def _plans(self, generation: int, rng: np.random.Generator) -> list[Plan]:
        """The fittest train on, and their children take the other places."""
        settings, genomes = self.settings, [network.genome for network in self.folds[0].networks]
        if generation == 1:
            drawn = random_genomes(settings.population, self.genes, rng)
            return [(Genome() if settings.layer_search == "plain" else genome, None) for genome in drawn]
        if settings.layer_search != "evolve":
            return [(genome, place) for place, genome in enumerate(genomes)]
        fittest = np.argsort(-self.scores, kind="stable")[: math.ceil(settings.survival_fraction * settings.population)]
        plans: list[Plan] = [(genomes[place], place) for place in fittest]
        for parent, mate in rng.choice(fittest, (settings.population - len(fittest), 2)):
            inherits = rng.random() < settings.inheritance_rate
            child = breed(genomes[parent], genomes[mate], TRAINING if inherits else self.genes, rng)
            plans.append((child, parent if inherits else None))
        return plans

    def state(self) -> dict[str, Any]:
        first, *others = (fold.content() for fold in self.folds)
        return {"members": first, "other_folds": others, "scores": self.scores}

    def restore(self, state: dict[str, Any]) -> None:
        self.folds = [LayerMembers.from_content(own) for own in (state["members"], *state.get("other_folds", ()))]
        self.scores = state["scores"]


def evolve_layers(
    task: ClassificationTask,
    settings: EvolutionSettings,
    heuristic: Plugin,
    seed: int,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Evolved:
    rows, rng, fitness = task.rows, stream(seed, "fitness rows"), Fitness(heuristic, settings, seed)
    if len(rows) <= settings.cross_validate_rows and rows.times is None:  # a fold in time would learn from its future
        held = cut_into_folds(rows, min(max(2, round(1 / settings.fitness_rows)), MOST_FOLDS), rng)
    else:
        held = [hold_out(rows, settings.fitness_rows, rng)[1]]
    evolved = run(LayerSearch(task, held, fitness), settings, fitness, checkpoint, progress)
    return replace(evolved, held_out=np.sort(np.concatenate(held)))
