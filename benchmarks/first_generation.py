"""`python -m benchmarks.first_generation TABLES_FOLDER OUT_FOLDER`: evolve the first generation of `accurate`.

Every genome is trained on every table, and its out-of-fold predictions are kept. Its fitness is what it adds to the
ensemble of those chosen before it, in the mean over tables and for its cost. This is the portfolio of TabRepo (Salinas
and Erickson, 2024), with breeding in place of a fixed list. It reads only the training rows of the first split that
`benchmarks.peers.splits` wrote in OUT_FOLDER, and carries on where it was stopped.

It writes `first_generation.json`, which is shipped in `search/mixed/`, and `left_out.json`, which has for each table a
first generation that owes nothing to it. For that, genomes are bred on two islands, each judged by half of the tables.
A table's own is chosen by the other 17, from the starting genomes and those of the other half's island.
"""

import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from evoensemble.data.dataset import read_dataset
from evoensemble.data.sources import TableSource
from evoensemble.fit.prepare import prepare
from evoensemble.members.families.entries import read_families
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.members import Genome
from evoensemble.metrics.losses import loss_for
from evoensemble.search.mixed import genomes, search
from evoensemble.search.mixed.features import features_for, predictions_to_improve
from evoensemble.search.mixed.folds import FOLDS, Candidate, Folds
from evoensemble.search.mixed.genomes import Entry
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.seeds import stream

RANDOM_GENOMES = {"layers": 24, "boosting": 10, "kernel": 5, "linear": 2, "forest": 1}
"""Evolution starts from these, and from each family's usual genome."""
GENERATIONS = 7
CHILDREN = 10
"""On each island in each generation."""
ISLANDS = 2
MOST_ROWS = 5000
"""A larger table is sampled."""
SIZE = 8
"""Of a first generation, before it gets one genome of each family that it lacks."""
SHARES = np.array([0.1, 0.2, 0.35, 0.5, 1.0], np.float32)
"""Of an ensemble, at which a genome is tried."""
OTHER_SIZE_WEIGHT = 0.4
"""What a large table counts for in the first generation of small ones, and the other way round."""
FIXED_COST = 0.1
"""In units of work. It is added to each genome's, so that cheapness alone wins no place."""

BY_NAME = {family.name: family for family in read_families(list(FAMILIES))}
SOME_LOGARITHM = LogTarget(0, 0, 1, 0)
"""It stands for the gene while genomes are bred apart from any table."""


class Table:
    """Its folds and features, as a fit at the usual effort has them. Genomes are scored on the screening folds."""

    def __init__(self, tables: str, out: str, name: str, task: str) -> None:
        dataset = read_dataset(TableSource(path=str(Path(tables, f"{name}.csv.gz")), target="target", task=task))
        split = pd.read_csv(Path(out, "splits", name, "seed-0", "rows.csv"))
        training = np.flatnonzero(np.isin(dataset.row_ids, split["row"][split["part"] == "train"]))
        rows = prepare(dataset.take(np.sort(stream(0, name).permutation(training)[:MOST_ROWS])), seed=0).train
        self.name = name
        self.is_small = len(rows) < genomes.SMALL_TABLE_ROWS
        self.loss = loss_for(rows.target.outputs)
        self.log_target = None if self.loss.is_classification else LogTarget.fit(rows.labels)
        self.unit = search.unit_of_work(len(rows), effort=1)
        self.folds = Folds(rows, seed=0, is_balanced=False, loss=self.loss)
        self.scored_folds = range(2 if self.is_small else 1)
        self.labels = rows.labels[self.folds.held_out[self.folds.covered(self.scored_folds)]]

        usual = [Genome(BY_NAME[name], BY_NAME[name].initial_params[0]) for name in ("boosting", "layers")]
        scouts = [self.trained(genome, range(FOLDS)) for genome in usual]
        raw, _ = predictions_to_improve(self.folds, scouts, budget=self.unit / FOLDS)
        budget = search.FEATURE_WORK * search.usual_work(len(rows), effort=1)
        self.folds.add_features(features_for(self.folds, raw, budget=budget, is_random=False))

    def trained(self, genome: Genome, folds: Sequence[int], number: int = 0) -> Candidate:
        budget = search.INITIAL_BUDGET * self.unit * genome.family.budget_share / FOLDS
        candidate = Candidate(genome, key=(1, number), budget=budget)
        for fold in folds:
            self.folds.train(candidate, fold)
        return candidate

    def errors(self, raw: np.ndarray) -> np.ndarray:
        """(...,) the logarithm of the log loss or the RMSE of each of `raw` (..., outputs, rows)."""
        flat = np.moveaxis(raw, -2, 0).reshape(raw.shape[-2], -1)
        losses = self.loss.pointwise(np.resize(self.labels, flat.shape[1]), flat)
        means = losses.reshape(*raw.shape[:-2], -1).mean(axis=-1)
        return np.log(means) if self.loss.is_classification else np.log(means) / 2


class Trial(NamedTuple):
    """A genome's predictions (outputs, rows) for a table, and what all its folds cost, in units of work."""

    raw: np.ndarray
    cost: float


def trial(table: Table, name: str, entry: Entry, number: int) -> Trial:
    """A family that a fit would pass over costs nothing, and predicts a constant. `name` is the table's."""
    genome = genomes.genome_of(entry, BY_NAME, table.log_target)
    folds = table.folds
    is_sampled = len(folds.rows) >= 0.99 * MOST_ROWS
    shape = (len(folds.rows) * (FOLDS if is_sampled else FOLDS - 1) // FOLDS, folds.inputs, folds.outputs)
    if genome.family.least_work(*shape) > table.unit * genome.family.budget_share / FOLDS:
        constant = table.loss.intercept(table.labels, folds.outputs).astype(np.float32)
        return Trial(constant[:, None].repeat(len(table.labels), axis=1), cost=0.0)
    candidate = table.trained(genome, table.scored_folds, number)
    work = np.mean([fit.work for fit in candidate.fits.values()])
    return Trial(folds.member(candidate).out_of_fold, cost=FOLDS * work / table.unit)


class Archive:
    """Every genome so far, with the island that bred it, if any, and its trial on every table."""

    def __init__(self, tables: list[Table], memory: Memory) -> None:
        self.tables = tables
        self.entries: list[Entry] = []
        self.islands: list[int | None] = []
        self.trials: dict[Table, list[Trial]] = {table: [] for table in tables}
        self._trial = memory.cache(trial, ignore=["table"])

    def add(self, genome: Genome, island: int | None) -> None:
        entry = {
            "family": genome.family.name,
            "params": genome.params,
            "log_target": genome.log_target is not None,
            "sees_features": genome.sees_features,
        }
        if entry not in self.entries:
            for table in self.tables:
                self.trials[table].append(self._trial(table, table.name, entry, len(self.entries)))
            self.entries.append(entry)
            self.islands.append(island)

    def of_island(self, island: int | None) -> list[int]:
        """The numbers of its genomes, and of those that both islands started from."""
        return [number for number, home in enumerate(self.islands) if home in (None, island)]

    def choose(self, numbers: Sequence[int], tables: Sequence[Table], is_small: bool) -> list[int]:
        """A first generation out of these genomes, for tables of one size: the fittest addition, again and again."""
        weights = [1 if table.is_small == is_small else OTHER_SIZE_WEIGHT for table in tables]
        raws = [np.array([self.trials[table][number].raw for number in numbers]) for table in tables]
        costs = [[self.trials[table][number].cost for number in numbers] for table in tables]
        prices = np.sqrt(FIXED_COST + np.average(costs, axis=0, weights=weights))
        families = np.array([self.entries[number]["family"] for number in numbers])
        sees_features = np.array([self.entries[number]["sees_features"] for number in numbers])

        alone = np.average([table.errors(raw) for table, raw in zip(tables, raws, strict=True)], 0, weights)
        chosen = [int(np.where(sees_features, np.inf, alone).argmin())]
        ensembles = [raw[chosen[0]] for raw in raws]
        while len(chosen) < SIZE or not np.isin(families, families[chosen]).all():
            gains = []  # (tables, shares, genomes)
            for table, raw, ensemble in zip(tables, raws, ensembles, strict=True):
                blends = ensemble + SHARES[:, None, None, None] * (raw - ensemble)
                gains.append(table.errors(ensemble[None]) - table.errors(blends))
            fitness = np.average(np.max(gains, axis=1).clip(min=0), axis=0, weights=weights) / prices
            fitness[chosen] = -np.inf
            if len(chosen) < search.SCOUTS:
                fitness[sees_features] = -np.inf
            if len(chosen) >= SIZE:
                fitness[np.isin(families, families[chosen])] = -np.inf
            best = int(fitness.argmax())
            chosen.append(best)
            for position, table_gains in enumerate(gains):
                if table_gains[:, best].max() > 0:
                    share = SHARES[table_gains[:, best].argmax()]
                    ensembles[position] = ensembles[position] + share * (raws[position][best] - ensembles[position])
        return [numbers[position] for position in chosen]

    def breed(self, island: int, rng: np.random.Generator) -> None:
        """The parents are those that the island's own tables choose, of either size."""
        tables = self.tables[island::ISLANDS]
        chosen = [self.choose(self.of_island(island), tables, is_small)[:SIZE] for is_small in (True, False)]
        parents = [genomes.genome_of(self.entries[number], BY_NAME, SOME_LOGARITHM) for number in np.ravel(chosen)]
        for _ in range(CHILDREN):
            one = parents[rng.integers(len(parents))]
            mates = [parent for parent in parents if parent.family is one.family]
            self.add(genomes.child(one, mates[rng.integers(len(mates))], SOME_LOGARITHM, rng), island)

    def first_generation(self, numbers: Sequence[int], tables: Sequence[Table], is_small: bool) -> list[Entry]:
        return [self.entries[number] for number in self.choose(numbers, tables, is_small)]


def write(path: Path, first_generations: dict[str, list[Entry]]) -> None:
    """JSON, with a genome to a line."""
    lists = [
        f'  "{name}": [\n' + ",\n".join(f"    {json.dumps(entry)}" for entry in entries) + "\n  ]"
        for name, entries in first_generations.items()
    ]
    path.write_text("{\n" + ",\n".join(lists) + "\n}\n")


def evolve(tables: str, out: str) -> Archive:
    memory = Memory(Path(out, "trials"), verbose=0)
    index = pd.read_csv(Path(tables, "index.csv")).sort_values(["task", "rows"])  # so that the islands are alike
    rows: Any = index[["name", "task"]].itertuples(index=False)
    archive = Archive([Table(tables, out, name, task) for name, task in rows], memory)
    rng = stream(0, "first generation")
    for name, count in RANDOM_GENOMES.items():
        for sees_features in (False, True):
            archive.add(Genome(BY_NAME[name], BY_NAME[name].initial_params[0], None, sees_features), island=None)
        for _ in range(count):
            archive.add(genomes.random_genome(BY_NAME[name], SOME_LOGARITHM, rng), island=None)
    for generation in range(1, GENERATIONS + 1):
        for island in range(ISLANDS):
            archive.breed(island, rng)
        print(f"Generation {generation}: {len(archive.entries)} genomes so far.", flush=True)
    return archive


def main(tables: str, out: str) -> None:
    archive = evolve(tables, out)
    everyone = range(len(archive.entries))
    by_size = {size: archive.first_generation(everyone, archive.tables, size == "small") for size in ("small", "large")}
    write(Path(out, "first_generation.json"), by_size)
    left_out = {}
    for position, table in enumerate(archive.tables):
        others = [other for other in archive.tables if other is not table]
        other_island = archive.of_island((position + 1) % ISLANDS)
        left_out[table.name] = archive.first_generation(other_island, others, table.is_small)
    write(Path(out, "left_out.json"), left_out)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
