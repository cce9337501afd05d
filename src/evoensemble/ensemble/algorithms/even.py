"""EVEN: voting weights from a steady-state genetic algorithm (Sylvester and Chawla, 2005).

An individual has one gene for each member: its weight, between 0 and 1. Its fitness is the score of the weighted vote.
Each generation breeds children from the winners of tournaments, and the best of parents and children survive.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from evoensemble.ensemble.selection.base import Choice, Selection
from evoensemble.utils.compiled import kernel
from evoensemble.utils.settings import Chance, declare

WEIGHT_STEPS = 1024
"""Weights are multiples of one over this, so that hard votes add up exactly and a tie is a tie on any machine."""
MIN_POPULATION = 4
TOURNAMENT_SIZE = 2
GENERATIONS_PER_DRAW = 50
"""A generation is so quick that drawing its random numbers by themselves would take much of its time."""
MAX_SINGLES_SHARE = 0.25
"""The most of a seeded first population that is single members."""
SHORTLIST = 10
"""How many of the best members are weighted, when the budget does not allow a full run."""

BreedingPlan = tuple[np.ndarray, ...]
"""One generation's random draws, as the arguments of `_children` that follow the population."""


@declare(has_sizes=False)
def even(
    selection: Selection,
    start: np.ndarray | None = None,
    *,
    population: Annotated[int, Ge(MIN_POPULATION)] = 128,
    generations: Annotated[int, Ge(1)] = 1000,
    replacement: Annotated[float, Gt(0), Le(1)] = 0.5,
    crossover: Literal["uniform", "one_point", "two_point", "blend"] = "uniform",
    crossover_rate: Chance = 0.9,
    mutation: Literal["gaussian", "reset"] = "gaussian",
    mutation_rate: Chance = 0.1,
    mutation_scale: Annotated[float, Ge(0)] = 0.2,
    threshold: Chance = 0.0,
    seeded: bool = True,
    repeats: Annotated[int, Ge(1)] = 1,
) -> Choice:
    """Evolve a weight in [0, 1] for each member. Weights below `threshold` count as 0.

    Parameters
    ----------
    selection : Selection
    start : ndarray of shape (individuals, members), optional
        Individuals for the first population, to carry on from an earlier run.
    population : int, default=128
    generations : int, default=1000
    replacement : float, default=0.5
        The number of children in each generation, as a share of the population.
    crossover : {"uniform", "one_point", "two_point", "blend"}, default="uniform"
    crossover_rate : float, default=0.9
        The chance that a child has two parents. Otherwise it starts as a copy of one.
    mutation : {"gaussian", "reset"}, default="gaussian"
        Whether a mutation adds noise to a gene, or draws it anew.
    mutation_rate : float, default=0.1
        The chance for each gene.
    mutation_scale : float, default=0.2
        The standard deviation of Gaussian mutation.
    threshold : float, default=0.0
        The heaviest member stays in the ensemble even if it is below this.
    seeded : bool, default=True
        Put the uniform vote and the best single members in the first population, so that the result is no worse.
    repeats : int, default=1
        Independent runs, which show how much the weights vary. The result is always that of the first.

    Returns
    -------
    Choice
        Its `details` hold the first run's `progress` (generations, 2), which is the best and the mean score, and its
        last `population`; and as `repeats` (repeats, members), each run's weights.
    """
    candidates = np.arange(len(selection))
    if population * generations * repeats * replacement > selection.budget:
        candidates = selection.shortlist(SHORTLIST)
        budget_per_run = selection.budget / repeats
        population = min(population, max(MIN_POPULATION, int(budget_per_run**0.5)))
        affordable_generations = int((budget_per_run / population - 1) / replacement)
        generations = min(generations, max(1, affordable_generations))

    def weights_of(genes: np.ndarray) -> np.ndarray:
        """From (individuals, candidates) to (individuals, members)."""
        if threshold:
            cutoffs = np.minimum(threshold, genes.max(axis=1, keepdims=True))
            genes = genes * (genes >= cutoffs)
        if len(candidates) == len(selection):
            return genes
        return genes @ np.eye(len(selection), dtype=np.float32)[candidates]

    def fitness(genes: np.ndarray) -> np.ndarray:
        return selection.scores(weights_of(genes))

    breeder = _Breeder(
        population=population,
        children=max(1, round(replacement * population)),
        genes=len(candidates),
        crossover=crossover,
        crossover_rate=crossover_rate,
        mutation=mutation,
        mutation_rate=mutation_rate,
        mutation_scale=mutation_scale,
    )
    best_weights = []
    details = []
    for rng in selection.rng.spawn(repeats):
        genes = rng.random((population, len(candidates)), np.float32)
        if start is not None:
            genes[: len(start)] = start[:population]
        if seeded:
            seeds = _seed_individuals(selection, candidates, max_singles=int(MAX_SINGLES_SHARE * population))
            genes[-len(seeds) :] = seeds
        genes, progress = _evolve(genes, fitness, breeder.plans(rng), generations)
        weights = weights_of(genes)
        best_weights.append(weights[selection.best(weights)])
        details.append({"progress": progress, "population": genes})
    return Choice(weights=best_weights[0], details=details[0] | {"repeats": np.array(best_weights)})


def _seed_individuals(selection: Selection, candidates: np.ndarray, max_singles: int) -> np.ndarray:
    """(individuals, candidates) the uniform vote, and then each of the best candidates alone."""
    best_members = selection.ranking[: min(len(candidates), max_singles)]
    singles = best_members[:, None] == candidates
    return np.vstack([np.ones(len(candidates)), singles])


def _evolve(
    genes: np.ndarray,
    fitness: Callable[[np.ndarray], np.ndarray],
    plans: Iterator[BreedingPlan],
    generations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The last population, best first, and (generations, 2) the best and the mean score of each generation."""
    population = len(genes)
    genes = _round_in_place(genes)
    scores = fitness(genes)
    best_first = np.argsort(-scores, kind="stable")
    genes = genes[best_first]
    scores = scores[best_first]

    progress = np.empty((generations, 2))
    for generation in range(generations):
        children = _children(genes, *next(plans))
        # Children come first, so that one displaces a parent of equal fitness, and the search crosses plateaus.
        genes = np.concatenate([children, genes])
        scores = np.concatenate([fitness(children), scores])
        survivors = (-scores).argsort(kind="stable")[:population]
        genes = genes.take(survivors, axis=0)
        scores = scores[survivors]
        progress[generation, 0] = scores[0]
        progress[generation, 1] = scores.sum() / population
    return genes, progress


@dataclass(frozen=True, kw_only=True)
class _Breeder:
    """Makes the random draws of selection, crossover and mutation, for many generations at once.

    It needs no genes for that. The population is always sorted, so a tournament is won by the lowest position. And
    under every operator, a child's gene is a weighted sum of its parents' genes, plus an offset.
    """

    population: int
    children: int
    genes: int
    crossover: str
    crossover_rate: float
    mutation: str
    mutation_rate: float
    mutation_scale: float

    @property
    def _shape(self) -> tuple[int, int, int]:
        return GENERATIONS_PER_DRAW, self.children, self.genes

    def plans(self, rng: np.random.Generator) -> Iterator[BreedingPlan]:
        """One for each generation, without end."""
        while True:
            contestants = rng.integers(self.population, size=(TOURNAMENT_SIZE, 2, GENERATIONS_PER_DRAW, self.children))
            mothers, fathers = contestants.min(axis=0)
            from_father = self._draw_crossover(rng)
            is_inherited, offsets = self._draw_mutation(rng)
            mother_shares = (1 - from_father) * is_inherited
            father_shares = from_father * is_inherited
            yield from zip(mothers, fathers, mother_shares, father_shares, offsets, strict=True)

    def _draw_crossover(self, rng: np.random.Generator) -> np.ndarray:
        """(generations, children, genes) the share of each gene that comes from the father."""
        one_per_child = (GENERATIONS_PER_DRAW, self.children, 1)
        if self.crossover == "uniform":
            from_father = (rng.random(self._shape, np.float32) < 0.5).astype(np.float32)
        elif self.crossover == "blend":
            from_father = rng.random(self._shape, np.float32)
        else:
            cut_count = 1 if self.crossover == "one_point" else 2
            cuts = rng.integers(1, max(2, self.genes), size=(cut_count, *one_per_child))
            cuts_passed = (np.arange(self.genes) >= cuts).sum(axis=0)
            from_father = (cuts_passed % 2).astype(np.float32)
        is_crossed = rng.random(one_per_child) < self.crossover_rate
        return from_father * is_crossed

    def _draw_mutation(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each (generations, children, genes): 1 where a gene keeps its inherited value, and what is added to that."""
        is_mutated = rng.random(self._shape, np.float32) < self.mutation_rate
        count = np.count_nonzero(is_mutated)
        is_inherited = np.ones(self._shape, np.float32)
        offsets = np.zeros(self._shape, np.float32)
        if self.mutation == "gaussian":
            offsets[is_mutated] = rng.normal(0, self.mutation_scale, count)
        else:
            is_inherited[is_mutated] = 0
            offsets[is_mutated] = rng.random(count)
        return is_inherited, offsets


@kernel
def _children(
    genes: np.ndarray,
    mothers: np.ndarray,
    fathers: np.ndarray,
    mother_shares: np.ndarray,
    father_shares: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """(children, genes). The parents are (children,) positions in `genes`, and the rest are (children, genes)."""
    children = np.empty_like(offsets)
    for child in range(len(children)):
        mother = genes[mothers[child]]
        father = genes[fathers[child]]
        for gene in range(len(mother)):
            inherited = mother[gene] * mother_shares[child, gene] + father[gene] * father_shares[child, gene]
            children[child, gene] = inherited + offsets[child, gene]
    return _round_in_place(children)


@kernel
def _round_in_place(genes: np.ndarray) -> np.ndarray:
    """Bring `genes` (individuals, genes) to the nearest allowed weights, within [0, 1]."""
    for individual in genes:
        total = 0.0
        for gene in range(len(individual)):
            steps = np.rint(individual[gene] * WEIGHT_STEPS)
            individual[gene] = min(max(steps, 0), WEIGHT_STEPS) / WEIGHT_STEPS
            total += individual[gene]
        if not total:  # an empty ensemble has no score, so it becomes the uniform vote
            individual[:] = 1 / WEIGHT_STEPS
    return genes
