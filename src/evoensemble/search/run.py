"""What every kind of evolution shares: the history, snapshots, the archive and checkpoints."""

from dataclasses import replace
from functools import reduce

import numpy as np

from evoensemble.core.members import Members, pack, unpack
from evoensemble.core.parts import Settings
from evoensemble.core.plugins import Plugin
from evoensemble.core.records import Content
from evoensemble.core.search import Evaluated, Evolved, Progress, Search
from evoensemble.search.checkpoints import Checkpoint, RunState
from evoensemble.search.generation import Fitness
from evoensemble.search.settings import ArchiveSettings, RunSettings


def is_spaced(generation: int, last: int, count: int) -> bool:
    """Whether `generation` is one of up to `count` evenly spaced ones.

    The spacing is a power of two, so that a run which is lengthened later has kept all that it then needs.
    """
    return count > 0 and generation % (1 << (last // (count + 1)).bit_length()) == 0


class Chronicle:
    """What is kept of the generations so far. Nothing here affects the run."""

    def __init__(self, settings: Settings) -> None:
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
        for name, shelf in state["kept"].items():
            self.kept[name] = {
                at: unpack(members) for at, members in shelf if name == "latest" or self._wants(name, at)
            }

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
    chronicle, fitness = Chronicle(settings), Fitness(heuristic, settings, search.seed)
    done, last = 0, chronicle.last
    is_planned = search.plan(last)
    if checkpoint and (state := checkpoint.load(last)):
        done = state["generation"]
        chronicle.restore(state["chronicle"])
        search.restore(state["search"])
        fitness.restore(state)
    for generation in range(done + 1, last + 1):
        chronicle.add(generation, search.advance(generation, fitness))
        if checkpoint and (generation == last or checkpoint.is_due()):
            state = RunState(
                generation=generation, search=search.state(), chronicle=chronicle.state(), **fitness.state()
            )
            checkpoint.save(state, horizon=last if is_planned or fitness.knows_last else None)
        if progress:
            progress(generation, last)
        if search.is_late:
            break
    evolved, spared = search.finish(chronicle.result()), getattr(search.task, "spared", None)
    return evolved if spared is None else replace(evolved, held_out=spared)
