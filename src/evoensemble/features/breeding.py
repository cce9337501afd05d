"""Drawing, varying and scoring the genomes of each kind of feature.

Breeding draws single numbers, which the standard library's generator does several times faster than NumPy's.
"""

import math
from collections.abc import Hashable, Sequence
from random import Random
from typing import Any, Protocol

import numpy as np

from evoensemble.features import gains
from evoensemble.features.kinds import Feature, Formula, Key, KeyPart, Tree
from evoensemble.features.residuals import Residuals

DRAWN_LEAVES = (2, 2, 3, 3, 4)
DRAWN_OPERATORS = "+-**//"
WEIGHTED_RATE = 0.6
"""The share of sums and differences in which a constant brings the second term to the scale of the first."""
CENTRED_RATE = 0.15
"""The share of new leaves from which their column's median is taken."""
NODE_PRICE = 0.02
"""The share of its gain that a formula gives up for each node."""

MOST_KEY_COLUMNS = 3
KEY_BINS = (3, 6, 16, 512)
"""The finest leaves most columns of whole numbers exact."""
ROWS_PER_BIN = 10
MOST_KEY_LEVELS = 2**20
"""With more, three columns' codes would overflow a key."""


class Breeder(Protocol):
    """One kind of feature. A genome is hashable, so that none is scored twice."""

    def draw(self) -> Hashable:
        """A random genome."""

    def child(self, parent: Any, mate: Any) -> Hashable:
        """By mutation of the `parent`, or by crossover."""

    def is_valid(self, genome: Any) -> bool:
        """Whether it is worth scoring."""

    def fitness(self, genomes: Sequence[Any], residuals: Residuals) -> list[float]:
        """Each one's gain, less any price of its size."""

    def feature(self, genome: Any) -> Feature:
        """What it stands for."""

    def work(self, residuals: Residuals) -> float:
        """Of breeding and scoring one genome, in the seconds of a usual core."""


class FormulaBreeder:
    """Genetic programming (Koza, 1992) on trees over the `numeric` ones among the `columns` (rows, columns)."""

    def __init__(self, columns: np.ndarray, numeric: Sequence[int], random: Random) -> None:
        self.random = random
        self.numeric = numeric
        self.medians = {column: _rounded(np.nanmedian(columns[:, column])) for column in numeric}
        self.spreads: dict[Tree, float] = {(column,): float(np.nanstd(columns[:, column])) for column in numeric}
        """Of each tree that has been scored."""

    def draw(self) -> Tree:
        return self._grown(self.random.choice(DRAWN_LEAVES))

    def _grown(self, leaves: int) -> Tree:
        if leaves == 1:
            return self._leaf()
        on_the_left = self.random.randrange(1, leaves)
        return self._joined(self._grown(on_the_left), self._grown(leaves - on_the_left))

    def _leaf(self) -> Tree:
        column = self.random.choice(self.numeric)
        median = self.medians[column]
        if median and self.random.random() < CENTRED_RATE:
            return (column, abs(median), "-" if median > 0 else "+")
        return (column,)

    def _joined(self, left: Tree, right: Tree) -> Tree:
        """By a random operator."""
        operator = self.random.choice(DRAWN_OPERATORS)
        if operator in "+-" and self.random.random() < WEIGHTED_RATE and self.spreads.get(right):
            weight = self.spreads.get(left, 0) / self.spreads[right] * self.random.lognormvariate(-0.5, 0.7)
            if 0 < weight < math.inf:
                right = (_rounded(weight), *right, "*")
        return (*left, *right, operator)

    def child(self, parent: Tree, mate: Tree) -> Tree:
        before, branch, after = self._cut(parent)
        token = branch[-1]
        chance = self.random.random()
        if isinstance(token, float):
            branch = (_rounded(token * self.random.lognormvariate(0, 0.4)),)
        elif chance < 0.2:  # grow at the root
            return self._joined(parent, self._leaf())
        elif chance < 0.45:  # grow here
            branch = self._joined(branch, self._leaf())
        elif chance < 0.6:  # cross over
            donated = self._cut(mate)[1]
            branch = donated if self.random.random() < 0.5 else self._joined(branch, donated)
        elif isinstance(token, int):
            branch = self._leaf()
        elif chance < 0.8:
            branch = (*branch[:-1], self.random.choice(DRAWN_OPERATORS))
        else:  # shrink
            branch = self._cut(branch)[1]
        return (*before, *branch, *after)

    def _cut(self, tree: Tree) -> tuple[Tree, Tree, Tree]:
        """A random subtree, between what comes before it and after it."""
        end = self.random.randrange(len(tree)) + 1
        start = end
        wanted = 1
        while wanted:
            start -= 1
            wanted += 1 if isinstance(tree[start], str) else -1
        return tree[:start], tree[start:end], tree[end:]

    def is_valid(self, genome: Tree) -> bool:
        if len(genome) > gains.MOST_NODES:
            return False
        # In postfix order, two constants and an operator are arithmetic on no column, which may divide by zero.
        kinds = "".join(type(token).__name__[0] for token in genome)
        return "ffs" not in kinds and len({token for token in genome if isinstance(token, int)}) > 1

    def fitness(self, genomes: Sequence[Tree], residuals: Residuals) -> list[float]:
        programs, constants = gains.programs_of(genomes)
        by_column = np.ascontiguousarray(residuals.columns.T)
        found = gains.gains_of_formulas(
            programs, constants, by_column, residuals.parts, residuals.derivatives, residuals.ridge
        )
        self.spreads.update(zip(genomes, found[:, 1].tolist(), strict=True))
        prices = NODE_PRICE * np.array([len(genome) for genome in genomes])
        return (found[:, 0] - prices * np.abs(found[:, 0])).tolist()

    def feature(self, genome: Tree) -> Formula:
        return Formula(genome)

    def work(self, residuals: Residuals) -> float:
        return 3e-5 + len(residuals) * (6e-9 + 2e-9 * residuals.derivatives.shape[1])


KeyGenome = tuple[tuple[int, int], ...]
"""In order of the columns, each one's position and the number of its way of being cut."""


class KeyBreeder:
    """Sets of the `usable` ones among the `columns` (rows, columns), whose `levels` are 0 if they are numeric."""

    def __init__(self, columns: np.ndarray, levels: Sequence[int], usable: Sequence[int], random: Random) -> None:
        self.random = random
        self.columns = columns
        self.levels = levels
        self.usable = [column for column in usable if levels[column] <= MOST_KEY_LEVELS]
        self._parts: dict[tuple[int, int], tuple[KeyPart, np.ndarray]] = {}

    def _gene(self, column: int) -> tuple[int, int]:
        return column, 0 if self.levels[column] else self.random.randrange(len(KEY_BINS))

    def draw(self) -> KeyGenome:
        count = min(self.random.randint(1, MOST_KEY_COLUMNS), len(self.usable))
        return tuple(sorted(map(self._gene, self.random.sample(self.usable, count))))

    def child(self, parent: KeyGenome, mate: KeyGenome) -> KeyGenome:
        genes = dict(parent)
        if len(genes) == MOST_KEY_COLUMNS or self.random.random() < 0.5:
            del genes[self.random.choice(list(genes))]
        chance = self.random.random()
        if chance < 0.5:
            genes.update([self._gene(self.random.choice(self.usable))])
        elif chance < 0.7:
            genes.update([self.random.choice(mate)])
        elif chance < 0.9:  # one of its own columns, cut in another way
            genes.update([self._gene(self.random.choice(parent)[0])])
        return tuple(sorted(genes.items()))

    def is_valid(self, genome: KeyGenome) -> bool:
        """A category alone is no news to a model."""
        return len(genome) > 1 or (len(genome) == 1 and not self.levels[genome[0][0]])

    def _part(self, gene: tuple[int, int]) -> tuple[KeyPart, np.ndarray]:
        """And its codes for the rows that genomes are scored on."""
        if gene not in self._parts:
            column, cut = gene
            edges = () if self.levels[column] else _edges(self.columns[:, column], KEY_BINS[cut])
            part = KeyPart(column, int(self.levels[column]), edges)
            self._parts[gene] = part, part.codes(self.columns)
        return self._parts[gene]

    def fitness(self, genomes: Sequence[KeyGenome], residuals: Residuals) -> list[float]:
        cells = np.empty(len(residuals), np.int64)
        found = []
        for genome in genomes:
            keys = np.zeros_like(cells)
            for part, codes in map(self._part, genome):
                keys = keys * part.size + codes
            count = gains.number_keys(keys, cells)
            found.append(gains.gain_of_cells(cells, count, residuals.parts, residuals.derivatives, residuals.ridge))
        return found

    def feature(self, genome: KeyGenome) -> Key:
        return Key(tuple(self._part(gene)[0] for gene in genome))

    def work(self, residuals: Residuals) -> float:
        return 4e-5 + len(residuals) * (1.2e-8 + 8e-9 * residuals.derivatives.shape[1])


def _edges(values: np.ndarray, bins: int) -> tuple[float, ...]:
    """For up to so many `bins` of about equal size. An edge lies between two values, and so is no row's."""
    present = np.sort(values[~np.isnan(values)])
    distinct = np.unique(present)
    bins = min(bins, len(present) // ROWS_PER_BIN)
    if len(distinct) > bins:
        above = np.unique(distinct.searchsorted(present[np.arange(1, bins) * len(present) // bins]).clip(min=1))
    else:
        above = np.arange(1, len(distinct))
    return tuple(((distinct[above - 1] + distinct[above]) / 2).tolist())


def _rounded(number: float) -> float:
    """To two significant digits, so that a formula reads well and is exactly what it reads."""
    return float(f"{number:.2g}")
