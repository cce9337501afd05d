"""New NEAT genomes, made as the settings say."""

from dataclasses import replace
from typing import cast

import numpy as np

from evoensemble.core.errors import UserError
from evoensemble.core.parts import Settings
from evoensemble.core.search import RowTask, Task
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.backward import descend
from evoensemble.members.neat.breeding import UNCHANGED, Rates, breed
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.genes import BIAS, GENE
from evoensemble.members.neat.members import NeatMembers
from evoensemble.search.neat.settings import BreedingSettings, GradientSettings

BATCHES_PER_STEP = 8
"""Genomes take their gradient steps on this many different batches, which keeps them from all moving as one."""


class Breeder:
    def __init__(self, task: Task, given: Settings, start: NeatMembers | None = None) -> None:
        self.task, self.start, self.gradient = task, start, given.of(GradientSettings)
        self.settings = settings = given.of(BreedingSettings)
        *chances, _, _ = (getattr(settings, name) for name in Rates._fields)
        self.rates = Rates._make([*map(float, chances), settings.use_bias, NAMES.index(settings.hidden_activation)])
        if start is not None and start.shape != (task.inputs, task.outputs):
            raise UserError(
                f"The starting networks have {start.shape[0]} inputs and {start.shape[1]} outputs, and this task needs "
                f"{task.inputs} and {task.outputs} (one for each class). Start from networks of that shape."
            )

    def first(self, count: int, rng: np.random.Generator) -> NeatMembers:
        """Fully connected networks with no hidden nodes, or the starting population and mutants of it."""
        settings, inputs, outputs = self.settings, self.task.inputs, self.task.outputs
        genes = np.zeros((count, outputs, inputs + 1), GENE)
        genes["source"], genes["target"] = np.arange(inputs + 1), inputs + 1 + np.arange(outputs)[:, None]
        genes["enabled"] = settings.use_bias | (genes["source"] != BIAS)
        genes["weight"] = rng.normal(0, settings.initial_weight_scale, genes.shape) * genes["enabled"]
        genes["activation"][..., BIAS] = NAMES.index(settings.output_activation)
        coefficients = settings.excess_coefficient, settings.disjoint_coefficient, settings.weight_coefficient
        starts, shape = np.arange(count + 1) * genes[0].size, (inputs, outputs)
        members = NeatMembers(genes.ravel(), starts, shape, self.task.vote, coefficients, settings.normalise_distance)
        if self.start is None:
            return self._trained(members, np.arange(count), rng)
        places, given = np.arange(count), len(self.start)
        parents = np.column_stack([places % given, np.where(places < given, UNCHANGED, places % given)])
        return self.children(replace(members, genes=self.start.genes, starts=self.start.starts), parents, rng)

    def children(self, members: NeatMembers, parents: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        """One for each row of `parents` (children, 2), with the fitter first."""
        genes, starts = breed(members.genes, members.starts, parents, *members.shape, self.rates, rng)
        return self._trained(
            replace(members, genes=genes, starts=starts), np.flatnonzero(parents[:, 1] != UNCHANGED), rng
        )

    def _trained(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> NeatMembers:
        if steps := self.gradient.gradient_steps:
            task = cast(RowTask, self.task)
            batches = task.draw_rows((steps, BATCHES_PER_STEP, LANES), rng)
            wiring, rate = members.wiring, float(self.gradient.gradient_rate)
            descend(
                wiring,
                new,
                task.rows.features,
                task.rows.labels.astype(np.float32),
                batches,
                rate,
                new_values(wiring, 3),
            )
            members.genes["weight"][wiring.genes] = wiring.weights
        return members
