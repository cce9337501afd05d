"""New NEAT genomes, made as the settings say."""

from dataclasses import replace
from typing import cast

import numpy as np

from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.backward import descend
from evoensemble.members.neat.breeding import UNCHANGED, Rates, breed
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.base import RowTask, Task
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings
from evoensemble.search.settings import MemorySettings
from evoensemble.utils.errors import UserError
from evoensemble.utils.settings import Settings

BATCHES_PER_STEP = 8
"""Genomes take their gradient steps on this many different batches, which keeps them from all moving as one."""


def _subsets(shape: tuple[int, int], size: int, among: int, rng: np.random.Generator) -> np.ndarray:
    """(*shape, size) distinct numbers below `among`, in order. By Floyd's method, whose cost ignores `among`."""
    if size == among:
        return np.arange(among)
    drawn = np.empty((*shape, size), int)
    for place, top in enumerate(range(among - size, among)):
        number = rng.integers(top + 1, size=shape)
        drawn[..., place] = np.where((drawn[..., :place] == number[..., None]).any(axis=-1), top, number)
    return np.sort(drawn)


class Breeder:
    def __init__(self, task: Task, given: Settings, start: NeatMembers | None = None) -> None:
        self.task, self.start, self.gradient = task, start, given.of(GradientSettings)
        self.settings = settings = given.of(BreedingSettings)
        chances = (float(getattr(settings, name)) for name in Rates._fields[:-4])
        activations = self._activations(settings.hidden_activation), self._activations("random")
        self.rates = Rates._make([*chances, settings.use_bias, given.of(MemorySettings).recurrent, *activations])
        if start is not None and start.shape != (task.inputs, task.outputs):
            raise UserError(
                f"The starting networks have {start.shape[0]} inputs and {start.shape[1]} outputs, and this task needs "
                f"{task.inputs} and {task.outputs} (one for each class). Start from networks of that shape."
            )

    def _activations(self, name: str) -> np.ndarray:
        return np.array(
            [NAMES.index(one) for one in (self.settings.activation_options if name == "random" else [name])]
        )

    def _untrained(self, count: int, rng: np.random.Generator) -> NeatMembers:
        settings, inputs, outputs = self.settings, self.task.inputs, self.task.outputs
        wanted = inputs if settings.initial_connections is None else settings.initial_connections
        links = max(1, round(wanted * inputs)) if isinstance(wanted, float) else min(wanted, inputs)
        genes = np.zeros((count, outputs, 1 + links + self.rates.recurrent), GENE)
        genes["source"] = genes["target"] = inputs + 1 + np.arange(outputs)[:, None]  # if recurrent, each feeds itself
        genes["source"][..., BIAS] = BIAS
        genes["source"][..., 1 : 1 + links] = 1 + _subsets((count, outputs), links, inputs, rng)
        genes["enabled"] = settings.use_bias | (genes["source"] != BIAS)
        genes["weight"] = rng.normal(0, settings.initial_weight_scale, genes.shape) * genes["enabled"]
        genes["activation"][..., BIAS] = rng.choice(self._activations(settings.output_activation), (count, outputs))
        coefficients = settings.excess_coefficient, settings.disjoint_coefficient, settings.weight_coefficient
        starts, shape = np.arange(count + 1) * genes[0].size, (inputs, outputs)
        distance = coefficients, settings.normalise_distance
        return NeatMembers(genes.ravel(), starts, shape, self.task.vote, *distance, recurrent=self.rates.recurrent)

    def fresh(self, count: int, rng: np.random.Generator) -> NeatMembers:
        """Random networks with no hidden nodes."""
        return self._trained(self._untrained(count, rng), np.arange(count), rng)

    def first(self, count: int, rng: np.random.Generator) -> NeatMembers:
        """Fresh networks, or the starting population and mutants of it."""
        if self.start is None:
            return self.fresh(count, rng)
        members, places, given = self._untrained(count, rng), np.arange(count), len(self.start)
        parents = np.column_stack([places % given, np.where(places < given, UNCHANGED, places % given)])
        return self.children(replace(members, genes=self.start.genes, starts=self.start.starts), parents, rng)

    def children(self, members: NeatMembers, parents: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        """One for each row of `parents` (children, 2), with the fitter first."""
        genes, starts = breed(members.genes, members.starts, parents, *members.shape, self.rates, rng)
        return self._trained(
            replace(members, genes=genes, starts=starts), np.flatnonzero(parents[:, 1] != UNCHANGED), rng
        )

    def _trained(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        if self.gradient.gradient_steps:
            self._step(members, new, rng)
            members.genes["weight"][members.wiring.genes] = members.wiring.weights
        return members

    def _step(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> None:
        """Change the weights in the wiring of the `new` members, each for its own loss."""
        task, wiring, rate = cast(RowTask, self.task), members.wiring, float(self.gradient.gradient_rate)
        batches = task.draw_rows((self.gradient.gradient_steps, BATCHES_PER_STEP, LANES), rng)
        labels = task.rows.labels.astype(np.float32)
        descend(wiring, new, task.rows.features, labels, batches, rate, new_values(wiring, 3), task.loss.is_absolute)
