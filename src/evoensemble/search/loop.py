"""What every kind of evolution shares: the history, snapshots, the archive and checkpoints."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np

from evoensemble.members.base import Members, pack, unpack
from evoensemble.search.base import Budget, Evaluated, Evolved, Progress, Search
from evoensemble.search.checkpoints import Checkpoint, RunState
from evoensemble.search.generation import Fitness
from evoensemble.search.settings import ArchiveSettings, RunSettings
from evoensemble.storage.records import Content
from evoensemble.utils.plugins import Plugin
from evoensemble.utils.settings import Settings


def is_spaced(generation: int, last: int, count: int) -> bool:
    """Whether `generation` is one of up to `count` evenly spaced ones.

    The spacing is a power of two, so that a run which is lengthened later has kept all that it then needs.
    """
    return count > 0 and generation % (1 << (last // (count + 1)).bit_length()) == 0


class Chronicle:
    """What is kept of the generations so far. Nothing here affects the run."""

    def __init__(self, settings: Settings, is_open_ended: bool = False) -> None:
        self.is_open_ended = is_open_ended
        run, archive = settings.of(RunSettings), settings.of(ArchiveSettings)
        self.last, self.archive_members = run.generations, archive.archive_members
        self.counts = {"snapshots": run.snapshots, "archive": archive.archive}
        self.history: dict[str, list[float]] = {}
        self.kept: dict[str, dict[int, Members]] = {"latest": {}, "snapshots": {}, "archive": {}}

    def _wants(self, shelf: str, generation: int) -> bool:
        count = self.counts[shelf]
        is_first_snapshot = shelf == "snapshots" and count > 0 and generation == 1
        return is_first_snapshot or is_spaced(generation, self.last, count)

    def add(self, generation: int, evaluated: Evaluated) -> None:
        members, fitness = evaluated.members, evaluated.fitness
        row = {"generation": generation, "best_fitness": fitness.max(), "mean_fitness": fitness.mean()}
        for column, value in (row | evaluated.record).items():
            self.history.setdefault(column, []).append(float(value))
        self.kept["latest"] = {generation: members}
        if self.is_open_ended:  # what is kept thins out as the run grows
            self.last = generation
            self._thin()
        if self._wants("snapshots", generation):
            self.kept["snapshots"][generation] = members
        if self._wants("archive", generation):
            fittest = np.argsort(-fitness, kind="stable")[: self.archive_members]
            self.kept["archive"][generation] = members.take(fittest)

    def state(self) -> Content:
        kept = {name: [(at, pack(members)) for at, members in shelf.items()] for name, shelf in self.kept.items()}
        return {"history": self.history, "kept": kept}

    def restore(self, state: Content) -> None:
        self.history = state["history"]
        self.kept = {name: {at: unpack(members) for at, members in shelf} for name, shelf in state["kept"].items()}
        self.last = len(self.history["generation"]) if self.is_open_ended else self.last
        self._thin()

    def _thin(self) -> None:
        for name in self.counts:
            self.kept[name] = {at: members for at, members in self.kept[name].items() if self._wants(name, at)}

    def result(self) -> Evolved:
        ((last, latest),) = self.kept["latest"].items()
        earlier = [members for at, members in self.kept["archive"].items() if at != last]
        snapshots = self.kept["snapshots"] | {last: latest} if self.counts["snapshots"] else {}
        return Evolved(reduce(lambda pool, more: pool.join(more), earlier, latest), self.history, snapshots)


def evolve(
    search: Search,
    settings: Settings,
    heuristic: Plugin,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Evolved:
    run = Settings(**vars(settings.of(RunSettings)))
    settings = Settings(**vars(settings) | {"generations": search.generations(run)})
    budget: Budget | None = getattr(search.task, "budget", None)
    chronicle = Chronicle(settings, is_open_ended=budget is not None and budget.limit < math.inf)
    fitness = Fitness(heuristic, settings, search.seed)
    done, planned = 0, chronicle.last
    is_planned = search.plan(planned)
    if checkpoint and (state := checkpoint.load(planned)):
        done = state["generation"]
        chronicle.restore(state["chronicle"])
        search.restore(state["search"])
        fitness.restore(state)
        if budget:
            budget.used = int(chronicle.history["steps"][-1])
    fitness.last = _expected_last(planned, budget, chronicle)
    while done < fitness.last and not (done and search.is_late):
        done += 1
        evaluated = search.advance(done, fitness)
        chronicle.add(done, replace(evaluated, record=evaluated.record | ({"steps": budget.used} if budget else {})))
        fitness.last = _expected_last(planned, budget, chronicle)
        if checkpoint and (done == fitness.last or checkpoint.is_due()):
            state = RunState(generation=done, search=search.state(), chronicle=chronicle.state(), **fitness.state())
            checkpoint.save(state, horizon=planned if is_planned or fitness.knows_last else None)
        if progress:
            progress(done, fitness.last)
    evolved, spared = search.finish(chronicle.result()), getattr(search.task, "spared", None)
    return evolved if spared is None else replace(evolved, held_out=spared)


def _expected_last(planned: int, budget: Budget | None, chronicle: Chronicle) -> int:
    """The last generation, if the rest of the budget goes at the latest one's pace, or the mean pace if faster."""
    if not budget or not chronicle.is_open_ended or not chronicle.history:
        return planned
    done, steps = len(chronicle.history["steps"]), [0, *chronicle.history["steps"][-2:]]
    pace = max(steps[-1] - steps[-2], steps[-1] / done)
    return min(planned, done + (int(budget.left // pace) if pace else 0))
