"""A layered network's hyperparameters, the values that evolution may give them, and their crossover and mutation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

SearchSpace = dict[str, Sequence[Any]]
"""For each gene, its values in order. A value that is listed twice is drawn twice as often."""


@dataclass(frozen=True)
class Genome:
    """A network's shape, its view of the inputs, and how it is trained.

    The defaults are the plain two-layer network that serves as a control.

    Attributes
    ----------
    depth, width : int
        The number of hidden layers, and of units in each.
    activation : {"relu", "smooth"}
        `smooth` is a hard swish: a value times a piecewise linear sigmoid of it.
    encoding : {"plain", "periodic", "pieces", "sine"}
        `periodic` adds sine waves of each continuous feature as extra inputs, and `pieces` adds ramps between its
        quantiles (Gorishniy et al., 2022). `sine` gives the first hidden layer the sine as its activation.
    frequency : float
        The scale of the random frequencies of `periodic` and `sine`.
    scaling : {"standard", "range"}
        `range` gives each feature the same range, which keeps one that is rarely non-zero from looming large.
    rate : float
        The peak learning rate.
    decay : float
        AdamW's weight decay.
    sparsity : float
        The L1 penalty on the first layer's weights.
    dropout, input_dropout : float
        The dropout rates of the hidden units and of the inputs.
    noise : float
        The standard deviation of the Gaussian noise that is added to the scaled features.
    mixup : float
        The largest share of another row that is mixed into a training row (Zhang et al., 2018).
    """

    depth: int = 2
    width: int = 128
    activation: str = "relu"
    encoding: str = "plain"
    frequency: float = 1.0
    scaling: str = "standard"
    rate: float = 3e-3
    decay: float = 0.01
    sparsity: float = 0.0
    dropout: float = 0.1
    input_dropout: float = 0.0
    noise: float = 0.0
    mixup: float = 0.0


SHAPE: SearchSpace = {
    "depth": (1, 2, 2, 3),
    "width": (96, 128, 160),
    "activation": ("relu", "smooth"),
    "frequency": (1.0, 2.0, 4.0, 6.0),
    "scaling": ("standard", "range"),
}
"""The genes that trained weights are tied to. So is `encoding`, whose values come from the settings."""
NARROW: SearchSpace = {"width": (32, 48, 64, 96)}
"""The widths for a table that is small enough to cross-validate."""
TRAINING: SearchSpace = {
    "rate": (4e-3, 8e-3, 16e-3),
    "decay": (0.003, 0.03, 0.1),
    "sparsity": (0.0, 0.0, 0.01, 0.03, 0.1, 0.25),
    "dropout": (0.0, 0.05, 0.15, 0.25),
    "input_dropout": (0.0, 0.0, 0.05, 0.2),
    "noise": (0.0, 0.0, 0.03, 0.1, 0.25),
    "mixup": (0.0, 0.1, 0.3),
}
"""The genes that may change in a child that keeps its parent's weights."""
MUTATION_RATE = 0.2


def random_genomes(count: int, genes: SearchSpace, rng: np.random.Generator) -> list[Genome]:
    """`count` genomes in which each listed value occurs about equally often, so that a small population tries all."""
    choices = {}
    for name, values in genes.items():
        evenly_repeated = np.resize(rng.permutation(len(values)), count)
        choices[name] = [values[index] for index in rng.permutation(evenly_repeated)]
    return [Genome(**{name: choices[name][position] for name in genes}) for position in range(count)]


def breed(parent: Genome, mate: Genome, genes: SearchSpace, rng: np.random.Generator) -> Genome:
    """A child of uniform crossover in `genes`, each of which may mutate to a neighbouring value.

    Its other genes are those of `parent`.
    """
    changes = {}
    for name, values in genes.items():
        distinct = list(dict.fromkeys(values))
        donor = mate if rng.random() < 0.5 else parent
        index = distinct.index(getattr(donor, name))
        if rng.random() < MUTATION_RATE:
            index += rng.choice([-1, 1])
        changes[name] = distinct[np.clip(index, 0, len(distinct) - 1)]
    return replace(parent, **changes)
