"""The search for features: rounds of evolution, each on what the features before it have left unexplained."""

import math
import time
from collections.abc import Hashable, Iterable, Sequence
from random import Random

import numpy as np

from evoensemble.features.breeding import Breeder, FormulaBreeder, KeyBreeder
from evoensemble.features.kinds import Feature, Formula, Key
from evoensemble.features.residuals import Residuals

ROUNDS = 4
KEPT_PER_ROUND = 2
KEY_SHARE = 0.25
"""Of the work, if there are formulas to breed too."""
FEWEST_GENOMES = 16
"""Of each kind in a round."""
POPULATION_PER_GENERATION = 2
"""A round's work is divided so that the population is this many times the number of generations."""
SURVIVING_SHARE = 0.3
IMMIGRANT_RATE = 0.15
ATTEMPTS = 3
"""Draws for each genome that is wanted. A table of few columns soon runs out of new ones."""

FEWEST_ROWS = 200
"""With fewer, a fifth of them can confirm nothing."""
FINALISTS = 5
"""So many of each kind are put to the confirming rows in each round."""
LEAST_Z = {Formula: 0.0, Key: 2.5}
"""The evidence that confirms a feature. A useless key does a model far more harm than a useless formula."""


def evolve_features(
    residuals: Residuals,
    levels: Sequence[int],
    *,
    budget: float,
    is_random: bool,
    rng: np.random.Generator,
    deadline: float = math.inf,
) -> dict[Feature, float]:
    """Find features that lower the loss on rows that did not breed them.

    Parameters
    ----------
    residuals : Residuals
        The rows of the first part breed nothing, and only confirm.
    levels : sequence of int
        For each column, a category's number of values, and 0 for a number.
    budget : float
        The work, in the seconds of a usual core.
    is_random : bool
        Whether to run the control, which scores as many random genomes and chooses among them in the same way.
    rng : numpy.random.Generator
    deadline : float
        On the monotonic clock. No round starts after it.

    Returns
    -------
    dict
        For each feature, how far it lowers the mean loss of the confirming rows, beside the features before it.
    """
    is_confirming = residuals.parts == 0
    if len(residuals) < FEWEST_ROWS or is_confirming.all():
        return {}
    random = Random(int(rng.integers(2**63)))
    breeders = _breeders(residuals.take(~is_confirming).columns, levels, random)
    populations: dict[Breeder, list[Hashable]] = {breeder: [] for breeder in breeders}
    residuals = without_main_effects(residuals, levels)
    found: dict[Feature, float] = {}
    for _ in range(ROUNDS):
        if time.monotonic() > deadline:
            break
        breeding = residuals.take(~is_confirming)
        finalists: list[Feature] = []
        for breeder, share in breeders.items():
            genomes = max(FEWEST_GENOMES, share * budget / ROUNDS / breeder.work(breeding))
            populations[breeder] = _evolve(breeder, populations[breeder], breeding, genomes, is_random, random)
            finalists += map(breeder.feature, populations[breeder][:FINALISTS])
        for _ in range(KEPT_PER_ROUND):
            gains = {each: _confirmed_gain(each, residuals, is_confirming) for each in finalists if each not in found}
            finalists = [feature for feature, gain in gains.items() if gain > 0]
            kept, residuals = choose(finalists, residuals, most=1)
            found |= {feature: gains[feature] for feature in kept}
    return found


def choose(features: Iterable[Feature], residuals: Residuals, most: int) -> tuple[list[Feature], Residuals]:
    """Greedily, up to the `most` that gain anything beside those before them. Also returns what they leave."""
    cells = {feature: residuals.cells(feature) for feature in features}
    chosen: list[Feature] = []
    while cells and len(chosen) < most:
        gains = {feature: residuals.gain(its_cells) for feature, its_cells in cells.items()}
        best = max(gains, key=gains.__getitem__)
        if gains[best] <= 0:
            break
        chosen.append(best)
        residuals = residuals.after(residuals.steps(cells.pop(best)))
    return chosen, residuals


def without_main_effects(residuals: Residuals, levels: Sequence[int]) -> Residuals:
    """Less what single numeric columns explain. A formula that merely repeats one must gain nothing."""
    for column in np.flatnonzero(np.equal(levels, 0)):
        cells = residuals.cells(Formula((int(column),)))
        if residuals.gain(cells) > 0:
            residuals = residuals.after(residuals.steps(cells))
    return residuals


def z_score(descents: np.ndarray) -> float:
    """By how many standard errors the rows' `descents` (rows,) add up to more than 0."""
    return float(descents.sum() / (np.linalg.norm(descents) or 1))


def _confirmed_gain(feature: Feature, residuals: Residuals, is_confirming: np.ndarray) -> float:
    """How far it lowers the mean loss of the confirming rows, or 0 if that could well be chance."""
    steps = residuals.steps(residuals.cells(feature))
    descents = residuals.descents(steps)[is_confirming]
    if z_score(descents) <= LEAST_Z[type(feature)]:
        return 0.0
    curvatures = (residuals.derivatives[..., 1] * steps**2).sum(axis=1)[is_confirming]
    return float(np.mean(descents - curvatures / 2))


def _breeders(columns: np.ndarray, levels: Sequence[int], random: Random) -> dict[Breeder, float]:
    """Those that the columns allow, with their shares of the work."""
    varying = np.flatnonzero(np.fmin.reduce(columns) < np.fmax.reduce(columns)).tolist()
    numeric = [column for column in varying if not levels[column]]
    keys = KeyBreeder(columns, levels, varying, random)
    if len(numeric) > 1:
        return {FormulaBreeder(columns, numeric, random): 1 - KEY_SHARE, keys: KEY_SHARE}
    return {keys: KEY_SHARE} if keys.usable else {}


def _evolve(
    breeder: Breeder, start: list[Hashable], residuals: Residuals, genomes: float, is_random: bool, random: Random
) -> list[Hashable]:
    """One round, which scores about so many new `genomes`. Returns the fittest of those and the `start`, in order."""
    generations = round(math.sqrt(genomes / POPULATION_PER_GENERATION))
    population = round(genomes / generations)
    fitness = dict(zip(start, breeder.fitness(start, residuals), strict=True))
    survivors: list[Hashable] = []

    def tournament() -> Hashable:
        return survivors[int(len(survivors) * min(random.random(), random.random()))]

    for _ in range(generations):
        children: dict[Hashable, None] = {}
        for _ in range(ATTEMPTS * population):
            if is_random or not survivors or random.random() < IMMIGRANT_RATE:
                child = breeder.draw()
            else:
                child = breeder.child(tournament(), tournament())
            if child not in fitness and breeder.is_valid(child):
                children[child] = None
                if len(children) == population:
                    break
        fitness.update(zip(children, breeder.fitness(list(children), residuals), strict=True))
        # Genomes of equal fitness are nearly always one feature, written in several ways.
        by_fitness = {fitness[genome]: genome for genome in [*children, *(survivors or start)]}
        highest = sorted(by_fitness, reverse=True)[: max(FINALISTS, int(SURVIVING_SHARE * population))]
        survivors = [by_fitness[value] for value in highest]
    return survivors
