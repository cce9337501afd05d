"""Evolution of layered networks: the gradient trains them, and their fitness is measured on held-out rows.

As in population based training (Jaderberg et al., 2017), the fittest networks train on from where they were, and
their children take the other places with crossed and mutated hyperparameters.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MinLen

from evoensemble.data.cv import Fold
from evoensemble.data.regimes import foreseeable, settled_holdout
from evoensemble.data.rows import Rows
from evoensemble.members.base import Members
from evoensemble.members.mlp.folded import FoldedMembers
from evoensemble.members.mlp.genome import NARROW, SHAPE, TRAINING, Genome, breed, random_genomes
from evoensemble.members.mlp.members import LayerMembers, TrainingConfig
from evoensemble.members.mlp.network import ColumnProfile, Network
from evoensemble.search.base import BaseSearch
from evoensemble.search.evaluator import RowEvaluator
from evoensemble.search.settings import ArchiveSettings, RunSettings, SurvivalSettings
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings

FEWEST_FOLDS = 2
MOST_FOLDS = 10

# Estimates. Work is in billions of multiply-adds.
WORK_PER_SECOND = 20
WORK_PER_ROW_AND_EPOCH = 2e-4
BYTES_PER_NETWORK = 6e5

EncodingName = Literal["plain", "periodic", "pieces", "sine"]


@dataclass(frozen=True, kw_only=True)
class LayerSettings:
    """Layered genomes."""

    layer_search: Literal["evolve", "random", "plain"] = "evolve"
    """`evolve` selects and breeds. The others are controls of equal cost that only train: `random` keeps its first,
    random genomes, and `plain` is a bag of identical two-layer networks."""
    generation_work: Annotated[float, Gt(0)] = 140.0
    """The training that one generation's networks share, in billions of multiply-adds.

    Above 200 inputs it grows in proportion, up to 1.7 times, and so does `refit_work`.
    """
    refit_work: Annotated[float, Ge(0)] = 360.0
    """The further training that the chosen networks share, on training and validation rows together. 0 is no refit."""
    max_epochs: Annotated[int, Ge(1)] = 45
    """The most passes over the rows for a network in one generation. It shrinks the work on small tables.

    A refit takes from a third as many, up to 1,000 rows, to four thirds as many, from 4,000 rows.
    """
    fitness_rows: Annotated[float, Gt(0), Lt(1)] = 0.2
    """The fraction of the training rows that is held out to measure fitness."""
    cross_validate_rows: Annotated[int, Ge(0)] = 2000
    """Up to this many training rows, each genome is trained once for each fold, so that every row gives fitness.

    A fold is `fitness_rows` of them, within 2 to 10 folds. Rows that are split by `time` are never cross-validated.
    """
    inheritance_rate: Annotated[float, Ge(0), Le(1)] = 0.25
    """The chance that a child keeps a parent's shape and weights. The others cross shapes too, and start afresh."""
    encodings: Annotated[list[EncodingName], MinLen(1)] = field(default_factory=lambda: list(get_args(EncodingName)))
    """The input encodings that a genome may hold."""


class Offspring(NamedTuple):
    """A member of the next generation."""

    genome: Genome
    parent: int | None
    """The position of the member whose weights it starts from, or None for random weights."""


class LayerSearch(BaseSearch):
    """`genome: layers`. Each genome has a network for each fold, which trains on all rows outside that fold."""

    genome = "layers"
    needs = (LABELLED_ROWS,)
    reads = (RunSettings, ArchiveSettings, SurvivalSettings, LayerSettings)

    def __init__(self, task: RowEvaluator, settings: Settings, seed: int, start: None = None) -> None:
        self.settings = settings.of(LayerSettings)
        self.population = settings.of(RunSettings).population
        self.survivors = math.ceil(settings.of(SurvivalSettings).survival_fraction * self.population)

        rows = task.rows
        folds = self._split(rows, stream(seed, "fitness rows"))
        self.training_rows = [rows.take(fold.train) for fold in folds]
        self.columns = [ColumnProfile.of(part.features) for part in self.training_rows]
        self.held_out_ids = tuple(rows.row_ids[fold.test] for fold in folds)
        held_out = np.concatenate([fold.test for fold in folds])
        self.held_out = np.sort(held_out)
        gives_fitness = foreseeable(self.training_rows[0], rows.take(held_out))
        super().__init__(task.on(held_out[gives_fitness]), settings, seed)

        shape = SHAPE | NARROW if len(folds) > 1 else SHAPE
        self.genes = {**shape, **TRAINING, "encoding": self.settings.encodings}
        refit = TrainingConfig(self.settings.refit_work, self.settings.max_epochs, task.is_balanced, task.loss.name)
        self.folds = [LayerMembers((), task.vote, refit) for _ in folds]
        """Each fold's networks, in the order of their genomes."""
        self.fitness = np.zeros(0)

    def _split(self, rows: Rows, rng: np.random.Generator) -> list[Fold]:
        fraction = self.settings.fitness_rows
        # With times, cross-validation would train on a fold's future.
        if len(rows) > self.settings.cross_validate_rows or rows.times is not None:
            return [settled_holdout(rows, fraction, rng)]
        count = min(max(FEWEST_FOLDS, round(1 / fraction)), MOST_FOLDS)
        return rows.splitter.folds(count, rng)

    def ask(self, generation: int) -> Members:
        """Breed the generation, and train it."""
        rng = stream(self.seed, "breed", generation)
        offspring = self._offspring(generation, rng)
        work = self.settings.generation_work / len(self.folds)
        for fold, rows in enumerate(self.training_rows):
            networks = tuple(self._network(one, fold, rng) for one in offspring)
            untrained = replace(self.folds[fold], networks=networks)
            self.folds[fold] = untrained.trained(rows, work, self.settings.max_epochs, rng, self.task.threads)
        if len(self.folds) == 1:
            return self.folds[0]
        return FoldedMembers(tuple(self.folds), self.held_out_ids)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        self.fitness = fitness
        sizes = [len(network.parameters) for network in self.folds[0].networks]
        return {"mean_connections": float(np.mean(sizes))}

    def get_state(self) -> Content:
        first, *others = [fold.content() for fold in self.folds]
        return {"members": first, "other_folds": others, "scores": self.fitness}

    def set_state(self, state: Content) -> None:
        self.folds = [LayerMembers.from_content(fold) for fold in (state["members"], *state["other_folds"])]
        self.fitness = state["scores"]

    def _offspring(self, generation: int, rng: np.random.Generator) -> list[Offspring]:
        mode = self.settings.layer_search
        if generation == 1:
            drawn = random_genomes(self.population, self.genes, rng)
            return [Offspring(Genome() if mode == "plain" else genome, parent=None) for genome in drawn]
        genomes = [network.genome for network in self.folds[0].networks]
        if mode != "evolve":
            return [Offspring(genome, parent=position) for position, genome in enumerate(genomes)]

        fittest = np.argsort(-self.fitness, kind="stable")[: self.survivors]
        offspring = [Offspring(genomes[position], parent=position) for position in fittest]
        for parent, mate in rng.choice(fittest, (self.population - len(fittest), 2)):
            if rng.random() < self.settings.inheritance_rate:  # its parent's weights fit only its parent's shape
                offspring.append(Offspring(breed(genomes[parent], genomes[mate], TRAINING, rng), parent=parent))
            else:
                offspring.append(Offspring(breed(genomes[parent], genomes[mate], self.genes, rng), parent=None))
        return offspring

    def _network(self, offspring: Offspring, fold: int, rng: np.random.Generator) -> Network:
        if offspring.parent is None:
            return Network.new(offspring.genome, self.columns[fold], self.task.outputs, rng)
        return replace(self.folds[fold].networks[offspring.parent], genome=offspring.genome)

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        layers = settings.of(LayerSettings)
        work_of_all_epochs = settings.population * layers.max_epochs * size.rows * WORK_PER_ROW_AND_EPOCH
        work = min(layers.generation_work, work_of_all_epochs)
        refit_seconds = layers.refit_work / WORK_PER_SECOND * work / layers.generation_work
        return work / WORK_PER_SECOND, refit_seconds

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return settings.population * BYTES_PER_NETWORK
