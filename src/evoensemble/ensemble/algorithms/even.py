"""EVEN: voting weights from a steady-state genetic algorithm (Sylvester and Chawla, 2005)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from evoensemble.ensemble.selection import Choice, Selection
from evoensemble.utils.compiled import kernel
from evoensemble.utils.settings import Chance, declare

GRAIN = 1024
"""Weights are multiples of 1/GRAIN, so that hard votes add up exactly and a tie is a tie on any machine."""
DRAWN_AT_ONCE = 50
SHORTLIST = 10
"""The members that are weighed where teams are costly to score."""


@dataclass(frozen=True)
class Operators:
    crossover: str
    crossover_rate: float
    mutation: str
    mutation_rate: float
    mutation_scale: float

    def draws(
        self, rng: np.random.Generator, parents: int, children: int, genes: int
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """For each generation: two parents' ranks, and the factors and offsets that make children of them."""
        while True:
            shape, each = (DRAWN_AT_ONCE, children, genes), (DRAWN_AT_ONCE, children, 1)
            mothers, fathers = rng.integers(parents, size=(2, 2, *shape[:2])).min(axis=0)  # tournaments of two
            if self.crossover == "uniform":
                shares = (rng.random(shape, np.float32) < 0.5).astype(np.float32)
            elif self.crossover == "blend":
                shares = rng.random(shape, np.float32)
            else:
                cuts = rng.integers(1, max(2, genes), size=(1 if self.crossover == "one_point" else 2, *each))
                shares = ((np.arange(genes) >= cuts).sum(axis=0) % 2).astype(np.float32)
            shares *= rng.random(each) < self.crossover_rate
            mutated = rng.random(shape, np.float32) < self.mutation_rate
            count, offsets = np.count_nonzero(mutated), np.zeros(shape, np.float32)
            offsets[mutated] = (
                rng.normal(0, self.mutation_scale, count) if self.mutation == "gaussian" else rng.random(count)
            )
            kept = np.ones(shape, np.float32) - (mutated & (self.mutation == "reset"))
            yield from zip(mothers, fathers, (1 - shares) * kept, shares * kept, offsets, strict=True)


@declare(has_sizes=False)
def even(
    selection: Selection,
    start: np.ndarray | None = None,
    *,
    population: Annotated[int, Ge(4)] = 128,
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
    """Evolve a weight in [0, 1] for each member. Weights below `threshold` count as 0."""
    members = np.arange(len(selection))
    if population * generations * repeats * replacement > selection.budget:
        members = np.sort(selection.ranking[:SHORTLIST])
        population = min(population, max(4, int((selection.budget / repeats) ** 0.5)))
        generations = min(generations, max(1, int((selection.budget / repeats / population - 1) / replacement)))

    def weights(genes: np.ndarray) -> np.ndarray:
        if threshold:  # the heaviest member always stays
            genes = genes * (genes >= np.minimum(threshold, genes.max(axis=1, keepdims=True)))
        if len(members) == len(selection):
            return genes
        return genes @ np.eye(len(selection), dtype=np.float32)[members]

    operators = Operators(crossover, crossover_rate, mutation, mutation_rate, mutation_scale)
    runs = []
    for rng in selection.rng.spawn(repeats):
        genes = rng.random((population, len(members)), np.float32)
        if start is not None:
            genes[: len(start)] = start[:population]
        if seeded:
            singles = selection.ranking[: min(len(members), population // 4), None] == members
            genes[-len(singles) - 1 :] = np.vstack([np.ones(len(members)), singles])
        draws = operators.draws(rng, population, max(1, round(replacement * population)), len(members))
        genes, progress = _evolve(genes, lambda batch: selection.scores(weights(batch)), draws, generations)
        runs.append((weights(genes)[selection.best(weights(genes))], genes, progress))
    chosen, genes, progress = runs[0]  # repeats show how weights vary; they are not extra tries
    details = {"progress": progress, "population": genes, "repeats": np.array([run[0] for run in runs])}
    return Choice(weights=chosen, details=details)


def _evolve(
    genes: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    draws: Iterator[tuple[np.ndarray, ...]],
    generations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The last population, best first, and (generations, 2) the best and mean scores."""
    size, genes = len(genes), _rounded(genes)
    scores = score(genes)
    order = np.argsort(-scores, kind="stable")
    genes, scores = genes[order], scores[order]
    progress = np.empty((generations, 2))
    for generation in range(generations):
        children = _children(genes, next(draws))
        genes, scores = np.concatenate([children, genes]), np.concatenate([score(children), scores])
        order = (-scores).argsort(kind="stable")[:size]  # a child displaces its equal, so plateaus are crossed
        genes, scores = genes.take(order, axis=0), scores[order]
        progress[generation] = scores[0], scores.sum() / size
    return genes, progress


@kernel
def _rounded(genes: np.ndarray) -> np.ndarray:
    """In place, and within [0, 1]."""
    for individual in genes:
        total = 0.0
        for i in range(len(individual)):
            individual[i] = min(max(np.rint(individual[i] * GRAIN), 0), GRAIN) / GRAIN
            total += individual[i]
        if not total:  # with no weight at all, everyone votes
            individual[:] = 1 / GRAIN
    return genes


@kernel
def _children(genes: np.ndarray, draws: tuple[np.ndarray, ...]) -> np.ndarray:
    mothers, fathers, from_mother, from_father, offsets = draws
    children = np.empty_like(offsets)
    for child in range(len(children)):
        mother, father = genes[mothers[child]], genes[fathers[child]]
        for i in range(len(mother)):
            children[child, i] = (
                mother[i] * from_mother[child, i] + father[i] * from_father[child, i] + offsets[child, i]
            )
    return _rounded(children)
