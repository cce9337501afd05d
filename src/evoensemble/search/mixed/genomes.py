"""Where the genomes of mixed families come from: the first generation, random draws, and breeding."""

import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from evoensemble.members.families.base import BaseFamily
from evoensemble.members.families.log_target import LogTarget
from evoensemble.members.families.members import Genome
from evoensemble.members.families.user_family import UserFamily
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.plugins import find

MUTATION_RATE = 0.3
LONGEST_STEP = 2
"""Of a mutation, along a gene's values."""
SMALL_TABLE_ROWS = 3000
"""A table with fewer has a first generation of its own."""

Entry = Mapping[str, Any]
"""A genome of a built-in family, as plain values."""
ENTRY_KEYS = ("family", "params", "log_target", "sees_features")


def evolved_first_generation(rows: int) -> list[Entry]:
    """For a table of so many rows, the most useful first. `benchmarks/first_generation.py` makes the file."""
    by_size = json.loads(files("evoensemble.search.mixed").joinpath("first_generation.json").read_text())
    return by_size["small" if rows < SMALL_TABLE_ROWS else "large"]


def first_generation(
    entries: Iterable[Entry], families: Sequence[BaseFamily], log_target: LogTarget | None
) -> list[Genome]:
    """The `entries` that belong to these built-in `families`, and then the initial genomes of any other family."""
    built_in = {family.name: family for family in families if not isinstance(family, UserFamily)}
    genomes = [genome_of(entry, built_in, log_target) for entry in entries if entry["family"] in built_in]
    # Each was bred to complement the others, so one that is left alone gets its family's usual genome beside it.
    listed = {genome.family.name for genome in genomes} if len(genomes) > 1 else set()
    for family in families:
        if family.name not in listed:
            scales = dict.fromkeys([None, log_target])
            genomes += [Genome(family, params, scale) for params in family.initial_params for scale in scales]
    return genomes


def mistakes_in_entries(entries: Sequence[Entry]) -> list[str]:
    """What is wrong with each genome of the setting `first_generation`."""
    mistakes = []
    for number, entry in enumerate(entries):
        if entry.keys() != set(ENTRY_KEYS) or entry["family"] not in list(FAMILIES):
            mistakes.append(f"first_generation[{number}]: give {', '.join(ENTRY_KEYS)}, for a built-in family.")
            continue
        space = find(FAMILIES[entry["family"]]).search_space
        params = entry["params"]
        is_complete = isinstance(params, Mapping) and params.keys() == space.keys()
        if not is_complete or any(params[gene] not in values for gene, values in space.items()):
            mistakes.append(f"first_generation[{number}]: `params` must give each gene one of its values: {space}.")
    return mistakes


def genome_of(entry: Entry, families: Mapping[str, BaseFamily], log_target: LogTarget | None) -> Genome:
    """For a table whose target has this logarithm, if it is skewed."""
    scale = log_target if entry["log_target"] else None
    return Genome(families[entry["family"]], entry["params"], scale, entry["sees_features"])


def random_genome(family: BaseFamily, log_target: LogTarget | None, rng: np.random.Generator) -> Genome:
    """Each listed value of a gene is as likely as any other."""
    params = {gene: values[int(rng.integers(len(values)))] for gene, values in family.search_space.items()}
    return Genome(family, params, _random_scale(log_target, rng), sees_features=bool(rng.integers(2)))


def _random_scale(log_target: LogTarget | None, rng: np.random.Generator) -> LogTarget | None:
    """The logarithm or the target itself, with even chances."""
    return log_target if rng.integers(2) == 0 else None


def child(one: Genome, other: Genome, log_target: LogTarget | None, rng: np.random.Generator) -> Genome:
    """Uniform crossover, after which at least one gene moves a step or two among its values."""
    # A value that is listed twice is likelier in a random genome, but is only one step here.
    space = {gene: list(dict.fromkeys(values)) for gene, values in one.family.search_space.items()}
    mutable = [gene for gene, values in space.items() if len(values) > 1]
    surely_mutated = mutable[rng.integers(len(mutable))] if mutable else None

    params = dict(one.params)
    for gene in mutable:
        values = space[gene]
        parent = one if rng.random() < 0.5 else other
        position = values.index(parent.params[gene])
        if gene == surely_mutated or rng.random() < MUTATION_RATE:
            position = rng.choice([to for to in range(len(values)) if 0 < abs(to - position) <= LONGEST_STEP])
        params[gene] = values[position]
    scale = _random_scale(log_target, rng) if rng.random() < MUTATION_RATE else one.log_target
    sees_features = one.sees_features != (rng.random() < MUTATION_RATE)
    return Genome(one.family, params, scale, sees_features)
