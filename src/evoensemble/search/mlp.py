"""Evolution of layered networks: the gradient trains them, and rows that it never sees give their fitness."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Ge, Gt, Le, Lt, MinLen

from evoensemble.data.regimes import foreseeable, settled_holdout
from evoensemble.members.base import Members
from evoensemble.members.mlp.folded import FoldedMembers
from evoensemble.members.mlp.genome import NARROW, SHAPE, TRAINING, Genome, breed, random_genomes
from evoensemble.members.mlp.members import LayerMembers, Regime
from evoensemble.members.mlp.network import Columns, Network
from evoensemble.search.base import Evolved, RowTask, Search
from evoensemble.search.settings import ArchiveSettings, RunSettings, SurvivalSettings
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings

MOST_FOLDS, WORK_PER_SECOND = 10, 20
Plan = tuple[Genome, int | None]
"""A member of the next generation: its genome, and the place of the member whose weights it starts from, if any."""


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
    """The fraction of the training rows that is kept from the gradient, to give fitness."""
    cross_validate_rows: Annotated[int, Ge(0)] = 2000
    """Up to this many training rows, each genome is trained once for each fold, so that every row gives fitness.

    A fold is `fitness_rows` of them, within 2 to 10 folds. Rows that are split by `time` are never cross-validated.
    """
    inheritance_rate: Annotated[float, Ge(0), Le(1)] = 0.25
    """The chance that a child keeps a parent's shape and weights. The others cross shapes too, and start afresh."""
    encodings: Annotated[list[EncodingName], MinLen(1)] = field(default_factory=lambda: list(get_args(EncodingName)))
    """The input encodings that a genome may hold."""


class LayerSearch(Search):
    """Each genome has a network for each of the `held` sets of positions, which learns from all the other rows."""

    genome, needs = "layers", (LABELLED_ROWS,)
    reads = RunSettings, ArchiveSettings, SurvivalSettings, LayerSettings

    def __init__(self, task: RowTask, settings: Settings, seed: int, start: None = None) -> None:
        self.settings, self.population = settings.of(LayerSettings), settings.of(RunSettings).population
        self.survivors = math.ceil(settings.of(SurvivalSettings).survival_fraction * self.population)
        rows, rng, share = task.rows, stream(seed, "fitness rows"), self.settings.fitness_rows
        if len(rows) <= self.settings.cross_validate_rows and rows.times is None:  # a fold would learn from its future
            folds = rows.splitter.folds(min(max(2, round(1 / share)), MOST_FOLDS), rng)
        else:
            folds = [settled_holdout(rows, share, rng)]
        self.held = [fold.test for fold in folds]
        self.learning = [rows.take(fold.train) for fold in folds]
        held_out = np.concatenate(self.held)
        super().__init__(task.on(held_out[foreseeable(self.learning[0], rows.take(held_out))]), settings, seed)
        self.columns = [Columns.of(part.features) for part in self.learning]
        self.unseen = tuple(rows.numbers[held] for held in self.held)
        self.genes = {
            **SHAPE,
            **(NARROW if len(self.held) > 1 else {}),
            **TRAINING,
            "encoding": self.settings.encodings,
        }
        regime = Regime(self.settings.refit_work, self.settings.max_epochs, task.is_balanced, task.loss.name)
        self.folds, self.scores = [LayerMembers((), task.vote, regime)] * len(self.held), np.zeros(0)

    def ask(self, generation: int) -> Members:
        settings, rng = self.settings, stream(self.seed, "breed", generation)
        plans, work = self._plans(generation, rng), settings.generation_work / len(self.folds)
        for place, (rows, columns) in enumerate(zip(self.learning, self.columns, strict=True)):
            networks = tuple(
                Network.new(genome, columns, self.task.outputs, rng)
                if parent is None
                else replace(self.folds[place].networks[parent], genome=genome)
                for genome, parent in plans
            )
            untrained = replace(self.folds[place], networks=networks)
            self.folds[place] = untrained.trained(rows, work, settings.max_epochs, rng, self.task.threads)
        return self.folds[0] if len(self.folds) == 1 else FoldedMembers(tuple(self.folds), self.unseen)

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        self.scores = fitness
        return {"mean_connections": float(np.mean([len(network.parameters) for network in self.folds[0].networks]))}

    def _plans(self, generation: int, rng: np.random.Generator) -> list[Plan]:
        """The fittest train on, and their children take the other places."""
        settings, genomes = self.settings, [network.genome for network in self.folds[0].networks]
        if generation == 1:
            drawn = random_genomes(self.population, self.genes, rng)
            return [(Genome() if settings.layer_search == "plain" else genome, None) for genome in drawn]
        if settings.layer_search != "evolve":
            return [(genome, place) for place, genome in enumerate(genomes)]
        fittest = np.argsort(-self.scores, kind="stable")[: self.survivors]
        plans: list[Plan] = [(genomes[place], place) for place in fittest]
        for parent, mate in rng.choice(fittest, (self.population - len(fittest), 2)):
            inherits = rng.random() < settings.inheritance_rate
            child = breed(genomes[parent], genomes[mate], TRAINING if inherits else self.genes, rng)
            plans.append((child, parent if inherits else None))
        return plans

    def state(self) -> Content:
        first, *others = (fold.content() for fold in self.folds)
        return {"members": first, "other_folds": others, "scores": self.scores}

    def restore(self, state: Content) -> None:
        self.folds = [LayerMembers.from_content(fold) for fold in (state["members"], *state.get("other_folds", ()))]
        self.scores = state["scores"]

    def finish(self, evolved: Evolved) -> Evolved:
        return replace(evolved, held_out=np.sort(np.concatenate(self.held)))

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        layers = settings.of(LayerSettings)
        work = min(layers.generation_work, settings.population * layers.max_epochs * size.rows * 2e-4)
        return work / WORK_PER_SECOND, layers.refit_work / WORK_PER_SECOND * work / layers.generation_work

    @classmethod
    def stored_bytes(cls, settings: Settings, size: Size) -> float:
        return settings.population * 6e5
