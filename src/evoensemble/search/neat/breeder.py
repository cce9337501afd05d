"""Makes new NEAT genomes, as the settings say: random ones, and children by crossover and mutation."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.backward import WORK_PARTS, descend
from evoensemble.members.neat.breeding import UNCHANGED, Rates, breed
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.evaluator import Evaluator, RowEvaluator
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import MemorySettings
from evoensemble.utils.errors import UserError
from evoensemble.utils.settings import Settings

BATCHES_PER_STEP = 8
"""Genomes take their gradient steps on this many different batches, which keeps them from all moving as one."""


class Breeder:
    """The operators of NEAT (Stanley and Miikkulainen, 2002). New genomes may then take gradient steps.

    `start` is a population to begin from, in place of random genomes.
    """

    def __init__(self, task: Evaluator, settings: Settings, start: NeatMembers | None = None) -> None:
        if start is not None and start.shape != (task.inputs, task.outputs):
            raise UserError(
                f"The starting networks have {start.shape[0]} inputs and {start.shape[1]} outputs, and this task needs "
                f"{task.inputs} and {task.outputs} (one for each class). Start from networks of that shape."
            )
        self.task = task
        self.start = start
        self.settings = settings.of(BreedingSettings)
        self.gradient = settings.of(GradientSettings)
        others: dict[str, Any] = {
            "use_bias": self.settings.use_bias,
            "recurrent": settings.of(MemorySettings).recurrent,
            "hidden_activations": self._activations(self.settings.hidden_activation),
            "activation_options": self._activations("random"),
        }
        # Always floats, since the kernel would be compiled again for an integer.
        numbers: dict[str, Any] = {
            name: float(getattr(self.settings, name)) for name in Rates._fields if name not in others
        }
        self.rates = Rates(**numbers, **others)

    def fresh(self, count: int, rng: np.random.Generator) -> NeatMembers:
        """Random networks with no hidden nodes."""
        return self._trained(self._random(count, rng), np.arange(count), rng)

    def first(self, count: int, rng: np.random.Generator) -> NeatMembers:
        """The first generation: fresh networks, or the starting population and mutants of it."""
        if self.start is None:
            return self.fresh(count, rng)
        # The starting genes, with this run's vote and measure of distance.
        start = replace(self._random(count, rng), genes=self.start.genes, starts=self.start.starts)
        places = np.arange(count)
        parents = places % len(start)
        mates = np.where(places < len(start), UNCHANGED, parents)
        return self.children(start, np.column_stack([parents, mates]), rng)

    def children(self, members: NeatMembers, parents: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        """A child for each row of `parents` (children, 2), the fitter first. A mate of `UNCHANGED` gives a copy."""
        inputs, outputs = members.shape
        genes, starts = breed(members.genes, members.starts, parents, inputs, outputs, self.rates, rng)
        new = np.flatnonzero(parents[:, 1] != UNCHANGED)
        return self._trained(replace(members, genes=genes, starts=starts), new, rng)

    def _activations(self, setting: str) -> np.ndarray:
        """The numbers of the activations that a setting allows."""
        names = self.settings.activation_options if setting == "random" else [setting]
        return np.array([NAMES.index(name) for name in names])

    def _initial_links(self) -> int:
        """How many inputs feed each output of a fresh genome."""
        wanted = self.settings.initial_connections
        if wanted is None:
            return self.task.inputs
        if isinstance(wanted, float):
            return max(1, round(wanted * self.task.inputs))
        return min(wanted, self.task.inputs)

    def _random(self, count: int, rng: np.random.Generator) -> NeatMembers:
        settings = self.settings
        inputs = self.task.inputs
        outputs = self.task.outputs
        links = self._initial_links()

        # Each output has a gene for its bias, one for each link and, if recurrent, a last one by which it feeds itself.
        genes = np.zeros((count, outputs, 1 + links + self.rates.recurrent), GENE)
        output_nodes = inputs + 1 + np.arange(outputs)[:, None]
        genes["target"] = output_nodes
        genes["source"] = output_nodes
        genes["source"][..., BIAS] = BIAS
        genes["source"][..., 1 : 1 + links] = 1 + _subsets((count, outputs), links, inputs, rng)
        genes["enabled"] = settings.use_bias | (genes["source"] != BIAS)
        genes["weight"] = rng.normal(0, settings.initial_weight_scale, genes.shape) * genes["enabled"]
        genes["activation"][..., BIAS] = rng.choice(self._activations(settings.output_activation), (count, outputs))
        return NeatMembers(
            genes=genes.ravel(),
            starts=np.arange(count + 1) * genes[0].size,
            shape=(inputs, outputs),
            vote=self.task.vote,
            coefficients=(settings.excess_coefficient, settings.disjoint_coefficient, settings.weight_coefficient),
            normalise=settings.normalise_distance,
            recurrent=self.rates.recurrent,
        )

    def _trained(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        """Let the members at the positions `new` take any gradient steps. Their genes keep the result (Lamarckism)."""
        if self.gradient.gradient_steps:
            self._take_gradient_steps(members, new, rng)
            members.genes["weight"][members.wiring.genes] = members.wiring.weights
        return members

    def _take_gradient_steps(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> None:
        """Change the weights in the wiring of the `new` members, each for its own loss."""
        task = cast(RowEvaluator, self.task)
        wiring = members.wiring
        batches = task.draw_rows((self.gradient.gradient_steps, BATCHES_PER_STEP, LANES), rng)
        labels = task.rows.labels.astype(np.float32)
        rate = float(self.gradient.gradient_rate)
        buffers = new_values(wiring, WORK_PARTS)
        descend(wiring, new, task.rows.features, labels, batches, rate, buffers, task.loss.is_absolute)


class NeatOperators:
    """NEAT's operators, for a user's search. Their rates are the config's settings, such as `add_node_rate`."""

    def __init__(self, breeder: Breeder, rng: np.random.Generator) -> None:
        self._breeder = breeder
        self._rng = rng

    def initial(self, count: int) -> NeatMembers:
        """Random networks with no hidden nodes or, if an estimator has a `start`, those networks and their mutants."""
        return self._breeder.first(count, self._rng)

    def mutate(self, members: NeatMembers) -> NeatMembers:
        """A mutant of each."""
        positions = np.arange(len(members))
        return self.cross(members, np.column_stack([positions, positions]))

    def cross(self, members: NeatMembers, parents: np.ndarray) -> NeatMembers:
        """A mutated child for each row of `parents` (children, 2), which are positions, with the fitter first."""
        parents = np.asarray(parents)
        # The kernel trusts its indices.
        is_pairs = parents.ndim == 2 and parents.shape[1] == 2 and parents.dtype.kind in "iu" and parents.size > 0
        if not is_pairs or parents.min() < 0 or parents.max() >= len(members):
            raise ValueError(f"parents must be pairs of positions from 0 to {len(members) - 1}")
        task = self._breeder.task
        if members.shape != (task.inputs, task.outputs):
            raise ValueError(f"the networks need {task.inputs} inputs and {task.outputs} outputs")
        members = replace(members, recurrent=self._breeder.rates.recurrent)
        return self._breeder.children(members, np.ascontiguousarray(parents, np.int64), self._rng)


def _subsets(shape: tuple[int, int], size: int, among: int, rng: np.random.Generator) -> np.ndarray:
    """(*shape, size) distinct numbers below `among`, in order. By Floyd's method, whose cost ignores `among`."""
    if size == among:
        return np.arange(among)
    drawn = np.empty((*shape, size), int)
    for place, top in enumerate(range(among - size, among)):
        number = rng.integers(top + 1, size=shape)
        is_taken = (drawn[..., :place] == number[..., None]).any(axis=-1)
        drawn[..., place] = np.where(is_taken, top, number)
    return np.sort(drawn)
