"""Boosting with evolved networks: every so many generations, the genome with the highest gain joins the ensemble.

One NEAT population lives through the whole run, and is always selected for what the ensemble still gets wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Lt

from evoensemble.members.base import Members
from evoensemble.members.neat.backward import WORK_PARTS
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.gains import ascend
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.summing import Refit, scaled
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import Evaluated, Heuristic
from evoensemble.search.evaluator import Evaluation, RowEvaluator
from evoensemble.search.growing.residuals import Residuals, Sample
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.search import NeatSearch
from evoensemble.search.settings import ArchiveSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Fraction, Settings

# Estimates, in seconds. A cell is one output on one row.
SAMPLING_SECONDS = 1e-3
GAIN_SECONDS_PER_CELL = 3e-9
REFIT_SECONDS_PER_CELL = 1e-8


@dataclass(frozen=True, kw_only=True)
class GrowthSettings:
    """A growing ensemble."""

    max_members: Annotated[int, Ge(1)] = 30
    """How many members join, at evenly spaced generations and at most one in each. Selection may drop the last."""
    size_rows: Annotated[float, Ge(0), Lt(1)] = 0.1
    """Where there are no validation rows, the fraction of the training rows that is held out to choose the size."""
    shrinkage: Fraction = 0.7
    """The learning rate: the fraction of its best step that a new member takes."""
    gain_ridge: Annotated[float, Gt(0)] = 3.0
    """The ridge penalty, λ, on the scales of a new member's outputs."""
    refit_passes: Annotated[int, Ge(0)] = 0
    """Passes over the training and held-out rows in which the chosen members' weights are then trained together."""


@dataclass(frozen=True)
class EvaluationWithGains:
    """The task's evaluation, and the genomes' `gains` besides."""

    evaluation: Evaluation
    gains: Callable[[], np.ndarray]

    def __len__(self) -> int:
        return len(self.evaluation)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.evaluation, name)


class GainBreeder(Breeder):
    """Its gradient steps raise a genome's gain."""

    residuals: Residuals

    def _take_gradient_steps(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> None:
        residuals = self.residuals
        batches = [residuals.sample(LANES, rng) for _ in range(self.gradient.gradient_steps)]
        sample = Sample._make(np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
        rate = float(self.gradient.gradient_rate)
        buffers = new_values(members.wiring, WORK_PARTS)
        ascend(members.wiring, new, residuals.rows.features, *sample, residuals.ridge, rate, buffers)


class GrowingTeam(NeatSearch):
    """`search: growing_team`. Members are picked by their gain: the heuristic decides only which genomes breed."""

    task: RowEvaluator
    breeder: GainBreeder
    needs = (LABELLED_ROWS,)
    grows_ensemble = True
    reads: ClassVar = (*(model for model in NeatSearch.reads if model is not ArchiveSettings), GrowthSettings)

    def __init__(self, task: RowEvaluator, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        self.settings = settings.of(GrowthSettings)
        ridge = float(self.settings.gain_ridge)
        self.first_residuals = Residuals.of_best_constant(task.rows, task.weights, ridge, task.loss.name)
        self.joined: list[NeatMembers] = []
        super().__init__(task, settings, seed, start)

    def _breeder(self, settings: Settings, start: NeatMembers | None) -> GainBreeder:
        breeder = GainBreeder(self.task, settings, start)
        breeder.residuals = self.first_residuals
        return breeder

    def plan(self, last: int) -> bool:
        count = min(self.settings.max_members, last)
        self.joining_generations = np.ceil(np.arange(1, count + 1) * last / count).astype(int)
        return True

    def ask(self, generation: int) -> NeatMembers:
        """A member joins before its generation is evaluated, so that parents are chosen for what is then left to do."""
        if generation in self.joining_generations:
            self._add(self._best_member())
            # Fitness has changed its meaning, so no species is held to its record.
            for species in self.species:
                species.fitness_history = []
        return self.members

    def evaluate(self, members: Members, generation: int, heuristic: Heuristic) -> Evaluated:
        evaluation: Any = EvaluationWithGains(self.task.evaluate(members, generation), lambda: self._gains(generation))
        return Evaluated(heuristic(evaluation, generation), {})

    def tell(self, fitness: np.ndarray) -> dict[str, float]:
        return super().tell(fitness) | {"team_members": len(self.joined)}

    def result(self) -> NeatMembers:
        """The ensemble, in the order of joining."""
        if not self.joined:  # a deadline cut the run short
            self._add(self._best_member())
        passes = self.settings.refit_passes
        refit = Refit(passes, self.task.is_balanced, self.task.loss.name) if passes else None
        return replace(self._ensemble(), refit=refit)

    def snapshots(self, populations: dict[int, Members]) -> dict[int, Members]:
        """The ensemble as it stood in each of those generations."""
        ensemble = self._ensemble()
        sizes = {generation: np.count_nonzero(self.joining_generations <= generation) for generation in populations}
        return {generation: ensemble.take(np.arange(size)) for generation, size in sizes.items() if size}

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"team": self._ensemble().content() if self.joined else None}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        if state["team"]:
            ensemble = NeatMembers.from_content(state["team"])
            for position in range(len(ensemble)):
                self._add(ensemble.take(np.array([position])))

    def _ensemble(self) -> NeatMembers:
        return reduce(NeatMembers.join, self.joined)

    def _gains(self, generation: int) -> np.ndarray:
        residuals = self.breeder.residuals
        count = self.task.rows_per_generation
        if count < len(residuals.rows):
            sample = residuals.sample(count, stream(self.seed, "gains", generation))
        else:
            sample = residuals.everything
        return residuals.gains(self.members, sample, self.task.threads).gains

    def _best_member(self) -> NeatMembers:
        """The genome with the highest gain on all rows, with its outputs scaled by a shrunken line search."""
        genomes = self.members
        residuals = self.breeder.residuals
        gains, scales, biases = residuals.gains(genomes, residuals.everything, self.task.threads)
        best = int(gains.argmax())
        (outputs,) = genomes.take(np.array([best])).outputs(residuals.rows.features)
        added = (scales[best, :, None] * outputs + biases[best, :, None]).astype(np.float32)
        step = self.settings.shrinkage * residuals.best_step(added)
        intercept = 0 if self.joined else self.first_residuals.sums[:, 0]  # the first member carries it
        genes = scaled(genomes.genome(best), genomes.shape, step * scales[best], intercept + step * biases[best])
        vote: Vote = "sum" if self.task.loss.is_classification else "total"
        return replace(genomes, genes=genes, starts=np.array([0, len(genes)]), vote=vote)

    def _add(self, member: NeatMembers) -> None:
        before = self.breeder.residuals.sums if self.joined else 0
        (outputs,) = member.outputs(self.task.rows.features)
        self.breeder.residuals = replace(self.first_residuals, sums=before + outputs)
        self.joined.append(member)

    @classmethod
    def share_to_spare(cls, settings: Settings) -> float:
        return settings.of(GrowthSettings).size_rows

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        growth = settings.of(GrowthSettings)
        cells = size.rows * size.outputs
        breeding, _ = super().seconds(settings, size)
        joins_per_generation = min(1, growth.max_members / settings.generations)
        joining = joins_per_generation * settings.population * cells * GAIN_SECONDS_PER_CELL
        refitting = growth.refit_passes * growth.max_members * cells * REFIT_SECONDS_PER_CELL
        return breeding + SAMPLING_SECONDS + joining, refitting
