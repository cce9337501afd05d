"""A layered network's description: its shape, its view of the inputs, and how it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Genome:
    """The defaults are the plain two-layer network that serves as a control."""

    depth: int = 2
    width: int = 128
    activation: str = "relu"
    encoding: str = "plain"
    """`periodic` and `pieces` add waves or ramps of each continuous input; `sine` makes the first layer periodic."""
    frequency: float = 1.0
    scaling: str = "standard"
    """`range` gives each input the same range, which keeps rarely non-zero ones from looming large."""
    rate: float = 3e-3
    decay: float = 0.01
    sparsity: float = 0.0
    dropout: float = 0.1
    input_dropout: float = 0.0
    noise: float = 0.0
    mixup: float = 0.0


SHAPE: dict[str, Sequence[Any]] = {
    "depth": (1, 2, 2, 3),
    "width": (96, 128, 160),
    "activation": ("relu", "smooth"),
    "frequency": (1.0, 2.0, 4.0, 6.0),
    "scaling": ("standard", "range"),
}
"""Genes that a network's weights are tied to, with their values in order. `encoding` is one too."""
NARROW: dict[str, Sequence[Any]] = {"width": (32, 48, 64, 96)}
"""In place of those, where a table is small enough to cross-validate."""
TRAINING: dict[str, Sequence[Any]] = {
    "rate": (4e-3, 8e-3, 16e-3),
    "decay": (0.003, 0.03, 0.1),
    "sparsity": (0.0, 0.0, 0.01, 0.03, 0.1, 0.25),
    "dropout": (0.0, 0.05, 0.15, 0.25),
    "input_dropout": (0.0, 0.0, 0.05, 0.2),
    "noise": (0.0, 0.0, 0.03, 0.1, 0.25),
    "mixup": (0.0, 0.1, 0.3),
}
MUTATION_RATE = 0.2


def random_genomes(count: int, genes: dict[str, Sequence[Any]], rng: np.random.Generator) -> list[Genome]:
    """Each listed value occurs about equally often, which a small population needs to try them all."""
    picks = {name: rng.permutation(np.resize(rng.permutation(len(values)), count)) for name, values in genes.items()}
    return [Genome(**{name: genes[name][picks[name][place]] for name in genes}) for place in range(count)]


def breed(parent: Genome, mate: Genome, genes: dict[str, Sequence[Any]], rng: np.random.Generator) -> Genome:
    """`parent`, with each of `genes` taken from either side and sometimes moved to a neighbouring value."""
    changes = {}
    for name, values in genes.items():
        distinct = list(dict.fromkeys(values))
        place = distinct.index(getattr(mate if rng.random() < 0.5 else parent, name))
        step = rng.choice([-1, 1]) if rng.random() < MUTATION_RATE else 0
        changes[name] = distinct[np.clip(place + step, 0, len(distinct) - 1)]
    return replace(parent, **changes)
