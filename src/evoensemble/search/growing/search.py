"""Every so many generations, the genome that would lower the team's loss the most joins it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from evoensemble.members.base import Members
from evoensemble.members.neat.forward import LANES, new_values
from evoensemble.members.neat.gains import ascend
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.summing import Refit, scaled
from evoensemble.metrics.votes import Vote
from evoensemble.search.base import Evaluated, Evolved, Judge, RowTask
from evoensemble.search.growing.residuals import Residuals, Sample
from evoensemble.search.growing.settings import GrowthSettings
from evoensemble.search.neat.breeder import Breeder
from evoensemble.search.neat.search import NeatSearch
from evoensemble.search.settings import ArchiveSettings
from evoensemble.utils.costs import Size
from evoensemble.utils.seeds import stream
from evoensemble.utils.settings import LABELLED_ROWS, Settings


@dataclass(frozen=True)
class GainJudge:
    """The task's judge, and the genomes' `gains` besides."""

    judge: Judge
    gains: Callable[[], np.ndarray]

    def __len__(self) -> int:
        return len(self.judge)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.judge, name)


class GainBreeder(Breeder):
    """Its gradient steps aim at the team's loss."""

    residuals: Residuals

    def _step(self, members: NeatMembers, new: np.ndarray, rng: np.random.Generator) -> None:
        residuals, wiring, rate = self.residuals, members.wiring, float(self.gradient.gradient_rate)
        blocks = [residuals.sample(LANES, rng) for _ in range(self.gradient.gradient_steps)]
        sample = Sample(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))
        ascend(wiring, new, residuals.rows.features, *sample, residuals.ridge, rate, new_values(wiring, 3))


class GrowingTeam(NeatSearch):
    """Members are always picked by their gain. The heuristic decides only which genomes breed."""

    task: RowTask
    breeder: GainBreeder
    needs, team = (LABELLED_ROWS,), {}
    reads: ClassVar = (*(model for model in NeatSearch.reads if model is not ArchiveSettings), GrowthSettings)

    def __init__(self, task: RowTask, settings: Settings, seed: int, start: NeatMembers | None = None) -> None:
        self.settings = settings.of(GrowthSettings)
        self.no_team = Residuals.of_no_team(task.rows, task.weights, float(self.settings.gain_ridge), task.loss.name)
        self.joined: list[NeatMembers] = []
        super().__init__(task, settings, seed, start)

    def _breeder(self, settings: Settings, start: NeatMembers | None) -> GainBreeder:
        breeder = GainBreeder(self.task, settings, start)
        breeder.residuals = self.no_team
        return breeder

    @classmethod
    def share_to_spare(cls, settings: Settings) -> float:
        return settings.of(GrowthSettings).size_rows

    def plan(self, last: int) -> bool:
        count = min(self.settings.max_members, last)
        self.joins = -(-np.arange(1, count + 1) * last // count)
        return True

    def advance(self, generation: int, fitness: Callable[[Judge, int], np.ndarray]) -> Evaluated:
        """A member joins before its generation is judged, so that parents are chosen for what is then left to do."""
        genomes = self.ask(generation)
        if generation in self.joins:
            self._add(self._best_member(genomes))
            self.forget_progress()
        judge: Any = GainJudge(self.task.judge(genomes, generation), lambda: self._gains(genomes, generation))
        values = fitness(judge, generation)
        return Evaluated(genomes, values, self.tell(values) | {"team_members": len(self.joined)})

    def _gains(self, genomes: NeatMembers, generation: int) -> np.ndarray:
        residuals, count = self.breeder.residuals, self.task.rows_per_generation
        is_sampled = count < len(residuals.rows)
        sample = residuals.sample(count, stream(self.seed, "gains", generation)) if is_sampled else residuals.everything
        return residuals.offers(genomes, sample, self.task.threads).gains

    def _best_member(self, genomes: NeatMembers) -> NeatMembers:
        residuals = self.breeder.residuals
        gains, scales, biases = residuals.offers(genomes, residuals.everything, self.task.threads)
        best = int(gains.argmax())
        (outputs,) = genomes.take(np.array([best])).outputs(residuals.rows.features)
        added = (scales[best, :, None] * outputs + biases[best, :, None]).astype(np.float32)
        step = self.settings.shrinkage * residuals.best_step(added)
        start = 0 if self.joined else self.no_team.sums[:, 0]
        genes = scaled(genomes.genome(best), genomes.shape, step * scales[best], start + step * biases[best])
        vote: Vote = "sum" if self.task.loss.is_classification else "total"
        return replace(genomes, genes=genes, starts=np.array([0, len(genes)]), vote=vote)

    def _add(self, member: NeatMembers) -> None:
        before = self.breeder.residuals.sums if self.joined else 0
        self.breeder.residuals = replace(self.no_team, sums=before + member.outputs(self.task.rows.features)[0])
        self.joined.append(member)

    def state(self) -> dict[str, Any]:
        return super().state() | {"team": self._team().content() if self.joined else None}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if state["team"]:
            team = NeatMembers.from_content(state["team"])
            for place in range(len(team)):
                self._add(team.take(np.array([place])))

    def _team(self) -> NeatMembers:
        return reduce(NeatMembers.join, self.joined)

    def finish(self, evolved: Evolved) -> Evolved:
        """The pool is the team in the order of joining, and a snapshot is the team as it then stood."""
        if not self.joined:  # a deadline cut the run short
            self._add(self._best_member(self.members))
        team, passes = self._team(), self.settings.refit_passes
        sizes = {generation: np.count_nonzero(self.joins <= generation) for generation in evolved.snapshots}
        snapshots: dict[int, Members] = {
            generation: team.take(np.arange(size)) for generation, size in sizes.items() if size
        }
        refit = Refit(passes, self.task.is_balanced, self.task.loss.name) if passes else None
        return replace(evolved, members=replace(team, refit=refit), snapshots=snapshots)

    @classmethod
    def seconds(cls, settings: Settings, size: Size) -> tuple[float, float]:
        growth, cells = settings.of(GrowthSettings), size.rows * size.outputs
        joining = min(1, growth.max_members / settings.generations) * settings.population * cells * 3e-9
        return super().seconds(settings, size)[
            0
        ] + 1e-3 + joining, growth.refit_passes * growth.max_members * cells * 1e-8
